#include "support/play.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(going_back_to_any_tick_gives_the_straight_run) {
  const Recording input = Recording::parse(read_file(in_project("examples/demo/input.jsonl")));
  for (const char* folder : {"examples/demo", "fixtures/format-1/game"}) {
    for (const bool is_tight : {false, true}) {
      Play play(Source::folder(in_project(folder)));
      const Checkpoint start = play.game.checkpoint();
      // Tight: room for the states that play pushes, and for a few checkpoints of each.
      History history(play.game, is_tight ? 700000 : SIZE_MAX);
      std::vector<std::string> saves = {play.bytes()};
      const auto play_on = [&](bool notes) {
        while (play.game.current_tick() < 22) {
          input.feed(play.game);
          play.game.tick();
          history.record();
          if (notes) saves.push_back(play.bytes());
        }
      };
      play_on(true);
      for (std::int64_t tick = 22; tick >= history.first_tick(); --tick) {
        for (int again = 0; again < 2; ++again) {
          play.printed.clear();
          history.seek(std::max(tick, history.first_tick()));
          BOOST_TEST_REQUIRE((play.bytes() == saves[static_cast<std::size_t>(play.game.current_tick())] &&
                              play.printed.empty()));
          play_on(false);
          BOOST_TEST_REQUIRE((play.bytes() == saves.back()));
        }
      }
      BOOST_TEST((play.game.snapshot(start).to_bytes() == saves[0] && play.game.current_tick() == 22));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_thinned_history_replays_the_hosts_calls) {
  Play play(
      "n, t = 0, {} function update(tick, dt) n = n + dt for i = 1, 2000 do t[i] = n end print(n) end "
      "function add(x) n = n + x end");
  History history(play.game, 600000);
  for (int tick = 1; tick <= 100; ++tick) {
    play.game.emit("add", {100});
    play.game.post("add", {10});
    play.game.tick({1});
    history.record();
  }
  BOOST_TEST((history.memory() <= 600000U && history.first_tick() == 0));
  play.printed.clear();
  for (const int tick : {37, 38, 2, 99}) {
    history.seek(tick);
    BOOST_TEST(play.game.top().get("n").as<int>() == 111 * tick);
  }
  BOOST_TEST(play.printed == "");
}

BOOST_AUTO_TEST_CASE(a_history_keeps_what_the_host_changes_between_calls) {
  enum class Way { host_data, fetched_object, held_object };
  for (const Way way : {Way::host_data, Way::fetched_object, Way::held_object}) {
    int wind = 0;
    Options options{.save_host = [&] { return wind; },
                    .load_host = [&](const nlohmann::json& data) { wind = data; }};
    options.bindings.function("wind", [&] { return wind; });
    Play play(R"(list, n, t = require('@moonstate/fastlist').zeros(1), 0, {}
      function update() n = n + list[1] for i = 1, 2000 do t[i] = n end end
      function blow() n = n + wind() end)",
              options);
    const Value held = way == Way::held_object ? play.game.top().get("list") : Value();
    History history(play.game, 600000);
    std::vector<std::string> saves = {play.bytes()};
    for (int tick = 1; tick <= 40; ++tick) {
      if (way != Way::host_data)
        (way == Way::held_object ? held : play.game.top().get("list")).object<FastList>()->numbers[0] = tick;
      play.game.tick();
      wind += tick;
      play.game.emit("blow");
      ++wind;
      history.record();
      saves.push_back(play.bytes());
    }
    BOOST_TEST((history.first_tick() == 0) == (way == Way::host_data));
    for (std::int64_t tick = history.first_tick(); tick <= 40; ++tick) {
      history.seek(tick);
      BOOST_TEST_REQUIRE((play.bytes() == saves[static_cast<std::size_t>(tick)]));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_new_history_takes_over) {
  Play play("");
  auto history = std::make_unique<History>(play.game);
  play.ticks(3);
  History newer(play.game);
  BOOST_TEST(contains(error_of([&] { history->seek(0); }), "a newer History"));
  history.reset();
  play.ticks(1);
  newer.record();
  newer.seek(3);
  BOOST_TEST(play.game.current_tick() == 3);
}

BOOST_AUTO_TEST_CASE(only_a_live_object_that_cannot_be_copied_prevents_a_checkpoint) {
  struct Stream {
    std::unique_ptr<int> device;
  };
  struct Counter {
    const std::string name;
    int count = 0;
  };
  Options options;
  options.bindings.function("open", [] { return Stream(); }).function("counter", [] {
    return Counter{"a name that is too long to be stored inline"};
  });
  options.bindings.type<Stream>("Stream");
  options.bindings.type<Counter>("Counter").field("count", &Counter::count);
  Play play("s, c = open(), counter()", options);
  BOOST_TEST(contains(error_of([&] { play.game.checkpoint(); }), "Stream has no save hooks"));
  play.game.top().execute("s = nil");
  const Checkpoint checkpoint = play.game.checkpoint();
  play.game.top().execute("c.count = 5");
  play.game.rollback(checkpoint);
  BOOST_TEST(play.game.top().inspect("c.count") == "0");
}

BOOST_AUTO_TEST_CASE(a_checkpoint_holds_what_no_save_can_and_outlasts_a_reload) {
  std::string script =
      "function enter() print(setmetatable({}, {__index = function() game.wait(2) return load('return 1')() "
      "end}).x) end function update() print('old') end";
  Source source = source_of({{"main.lua", ""}});
  source.read = [&](const std::string& path) { return source_of({{"main.lua", script}}).read(path); };
  Play play(source);
  const Checkpoint waiting = play.game.checkpoint();
  BOOST_TEST(play.ticks(2) == "old|1|old|");
  script = "function update() print('new') end";
  play.game.reload();
  const Checkpoint reloaded = play.game.checkpoint();
  play.game.rollback(waiting);
  BOOST_TEST(play.ticks(2) == "old|1|old|");
  play.game.rollback(reloaded);
  BOOST_TEST(play.ticks(1) == "new|");
}

BOOST_AUTO_TEST_CASE(host_objects_go_back_and_are_finalized_once) {
  struct Door {
    std::shared_ptr<void> resource;
    int turns = 0;
  };
  std::vector<int> closed;
  int made = 0;
  nlohmann::json weather = "sun";
  {
    Options options{.save_host = [&] { return weather; },
                    .load_host = [&](const nlohmann::json& data) { weather = data; }};
    options.bindings.function("door", [&] {
      return Door{{nullptr, [&closed, id = ++made](void*) { closed.push_back(id); }}};
    });
    options.bindings.type<Door>("Door").field("turns", &Door::turns);
    Play play(
        "d = door() function update() d.turns = d.turns + 1 print(d.turns) d = door() collectgarbage() end",
        options);
    const Checkpoint start = play.game.checkpoint();
    for (int again = 0; again < 2; ++again) {
      weather = "rain";
      BOOST_TEST(play.ticks(1) == "1|");
      play.game.rollback(start);
      BOOST_TEST(weather == "sun");
    }
    BOOST_TEST(closed == std::vector({2, 3}));
  }
  BOOST_TEST(closed == std::vector({2, 3, 1}));
}

BOOST_AUTO_TEST_CASE(an_outdated_handle_is_an_error) {
  Play play("function make(n) return function() return n end end");
  const auto make = [&](int n) { return *play.game.top().call("main", "make", {n}).values.at(0).handle(); };
  const Handle older = make(1);
  const Checkpoint checkpoint = play.game.checkpoint();
  const Handle newer = make(2);
  play.game.rollback(checkpoint);
  const Handle newest = make(3);
  BOOST_TEST(contains(error_of([&] { play.game.call(newer); }), "outdated"));
  BOOST_TEST(play.game.call(older).values.at(0).as<int>() + play.game.call(newest).values.at(0).as<int>() ==
             4);
  play.load(play.bytes());
  BOOST_TEST(!older.is_valid());
}

BOOST_AUTO_TEST_CASE(looking_changes_nothing) {
  Play play("t = {1, name = 'x'}");
  const std::string before = play.bytes();
  BOOST_TEST(play.game.top().inspect("table.remove(main.t), t, math.random(1)") == "1, {name = \"x\"}, 1");
  BOOST_TEST((play.bytes() == before));
}

BOOST_AUTO_TEST_SUITE_END()
