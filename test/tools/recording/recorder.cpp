#include <fmt/format.h>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <moonstate/history.hpp>
#include <random>

#include "support/play.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

namespace {

const std::string session_game = R"(score = 0
  function add(n) score = score * 3 % 1000003 + n + math.random(9) print(score) end
  function keep(slot) game.save(slot, nil, {background = slot == 'b'}) end
  function back(slot) game.load(slot) end
  function saved(slot) add(#slot) end
  function load_failed() add(1) end
  function look() add(#game.slots() + (game.profile().n or 0)) at = {os.clock(), os.time(), os.date('*t')} game.profile {n = score % 7} end
  function drop(slot) add(game.delete(slot) and 1 or 2) end
  function draw() print(os.clock(), math.random(9)) end
  function update(_, dt) score = score + (dt or 0) end)";

std::string outcome_of_replay(const std::string& script, const std::string& text,
                              const Options& options = {}) {
  const auto found = replay(source_of({{"main.lua", script}}), {.input = Recording::parse(text, "bug.jsonl")},
                            [&] { return options; });
  return found ? fmt::format("{}: {}", found->tick, found->message) : "ok";
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tools_tests)

BOOST_AUTO_TEST_CASE(a_recording_replays_with_its_extra_values) {
  const std::string script = "x = 0 function push(n) x = x * n end function update(_, dt) x = x + dt end";
  const Scratch folder;
  Play live(script);
  Recorder recorder(live.game, folder / "input.jsonl");
  recorder.tick({1});
  const Checkpoint then = live.game.checkpoint();
  recorder.post("push", {100});
  recorder.tick({7});
  live.game.rollback(then);
  for (const double dt : {1.0, 1.0, 0.1}) {
    recorder.post("push", {2});
    recorder.tick({dt});
  }

  const Recording read = Recording::parse(read_file(folder / "input.jsonl"));
  BOOST_TEST(read.events.size() == 3U);
  BOOST_TEST(read.extras.size() == 3U);
  Play replay(script);
  for (int tick = 0; tick < 4; ++tick) read.play_tick(replay.game);
  BOOST_TEST(replay.bytes() == live.bytes());
  BOOST_TEST(!verify(source_of({{"main.lua", script}}), {.ticks = 4, .input = read}).has_value());
}

BOOST_AUTO_TEST_CASE(any_session_replays_alone_to_the_same_state) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    const Scratch folder;
    std::mt19937 dice(seed);
    Play live(session_game, {.seed = seed, .saves = folder / "saves"});
    if (seed % 3 == 1) live.ticks(2);
    std::optional<Recorder> recorder(std::in_place, live.game,
                                     RecorderOptions{folder / "session.jsonl", seed % 4 == 3 ? 3 : 0});
    std::vector<Checkpoint> checkpoints = {live.game.checkpoint()};
    Snapshot save = live.game.snapshot();
    for (int step = 0; step < 40; ++step) {
      const char* slot = dice() % 2 == 0 ? "a" : "b";
      switch (dice() % 16) {
        case 0: live.game.post("keep", {slot}); break;
        case 1: live.game.post("back", {slot}); break;
        case 2: recorder->post("look"); break;
        case 3: live.game.emit("drop", {slot}); break;
        case 4: live.game.top().dispatch("add", {2}); break;
        case 5: live.game.top().call("main", "look"); break;
        case 6: live.game.top().set("odd", nlohmann::json{"\xff", HUGE_VAL}); break;
        case 7: live.game.top().execute("score = score + 1"); break;
        case 8: checkpoints.push_back(live.game.checkpoint()); break;
        case 9: live.game.rollback(checkpoints[dice() % checkpoints.size()]); break;
        case 10: live.game.restore(std::exchange(save, live.game.snapshot())); break;
        case 11: live.game.top().draw("draw"); break;
        case 12: live.game.finish_saves(); break;
        default: live.game.tick(dice() % 2 == 0 ? Values{1} : Values());
      }
    }
    live.game.tick();
    if (seed % 4 == 3) recorder->write(folder / "session.jsonl");
    recorder.reset();
    const std::string text = read_file(folder / "session.jsonl");
    BOOST_TEST_REQUIRE(outcome_of_replay(session_game, text) == "ok",
                       "seed " << seed << ": " << outcome_of_replay(session_game, text));
    const Recording session = Recording::parse(text);
    Play again(session_game, {.saves = folder / "untouched"});
    for (auto tick = session.session.value().first_tick; tick < session.last_tick; ++tick)
      session.play_tick(again.game);
    BOOST_TEST_REQUIRE(again.game.checksum() == live.game.checksum(), "seed " << seed);
    BOOST_TEST(!std::filesystem::exists(folder / "untouched"));
  }
}

BOOST_AUTO_TEST_CASE(a_replay_names_the_first_tick_at_which_it_leaves_its_trail) {
  const auto script = [](const char* odd) {
    return fmt::format("n = 0 function update(tick) n = n + 1 print(tick) if tick == 3 then {} end end", odd);
  };
  Play live(script(""));
  Recorder recorder(live.game);
  for (int tick = 0; tick < 5; ++tick) recorder.tick();
  const std::string text = recorder.recording().to_text();
  BOOST_TEST(outcome_of_replay(script("print 'more'"), text) ==
             R"(3: the session printed nothing, and the replay "more")");
  BOOST_TEST(contains(outcome_of_replay(script("error 'no'"), text), "3: the session failed with nothing"));
  BOOST_TEST(contains(outcome_of_replay(script("n = 0"), text), "the state is not the session's"));
}

BOOST_AUTO_TEST_CASE(the_last_ticks_are_written_when_a_script_fails) {
  const std::string script = "function update(tick) print(math.random(99)) assert(tick < 50, 'too late') end";
  const Scratch folder;
  Play live(script, {.on_error = [](const ScriptError&) {}});
  Recorder recorder(live.game, RecorderOptions{folder / "bug.jsonl", 10});
  for (int tick = 1; tick <= 60; ++tick) {
    BOOST_TEST_REQUIRE(std::filesystem::exists(folder / "bug.jsonl") == (tick > 50));
    recorder.tick();
  }
  const Recording report = Recording::parse(read_file(folder / "bug.jsonl"));
  BOOST_TEST(
      (report.session.value().first_tick == 30 && report.last_tick == 50 && report.errors.count(50) == 1));
  BOOST_TEST(outcome_of_replay(script, report.to_text()) == "ok");
}

BOOST_AUTO_TEST_CASE(a_session_that_is_cut_anywhere_replays_as_far_as_it_goes) {
  const Scratch folder;
  Play live(session_game, {.saves = folder / "saves"});
  Recorder recorder(live.game, folder / "session.jsonl");
  for (int tick = 0; tick < 3; ++tick) {
    recorder.post("add", {tick});
    recorder.tick();
  }
  recorder.tick();
  const std::string text = read_file(folder / "session.jsonl");
  BOOST_TEST(Recording::parse(text).last_tick == 4);
  for (std::size_t size = text.find('\n'); size < text.size(); size += 7)
    BOOST_TEST_REQUIRE(outcome_of_replay(session_game, text.substr(0, size)) == "ok", size);
}

BOOST_AUTO_TEST_CASE(a_damaged_session_or_another_games_is_refused_with_its_line) {
  const std::string header = R"({"session": 1, "game": "", "tick": 0})"
                             "\n";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"({"session": 1, "game": "Other", "tick": 0})",
            "bug.jsonl:1: it is a recording of another game"},
           {R"({"session": 2, "game": "", "tick": 0})", "bug.jsonl:1: it is a session of a newer"},
           {header + "{\"tick\": 1, \"ev\n{\"tick\": 2, \"end\": true}", "bug.jsonl:2: not JSON"},
           {header + header, "bug.jsonl:2: only the first line"},
           {R"({"session": "one", "game": "", "tick": 0})",
            "bug.jsonl:1: \"session\" must be a whole number"},
           {header + R"({"tick": 1, "value": true})", "bug.jsonl:2: it lacks a key that says what happens"},
           {header + R"({"tick": 1, "read": "load q", "cbor": "437b2266"})", "bug.jsonl:2: its save: "},
           {header + R"({"tick": 0, "undo": 1})", "bug.jsonl:2: it undoes more"},
           {header + R"({"tick": 0, "load": {}})", "bug.jsonl:2: \"load\" has no save"},
           {header + R"({"tick": 0, "set": "x", "cbor": ")" + std::string(90000, '8') + "1\"}",
            "bug.jsonl:2: \"cbor\" is garbled"}})
    BOOST_TEST(contains(error_of([&, &own = text] { outcome_of_replay("", own); }), cause));
}

BOOST_AUTO_TEST_CASE(a_session_holds_the_hosts_data_its_kept_callbacks_and_its_history) {
  int wind = 0;
  Game* game = nullptr;
  Options options{.save_host =
                      [&] {
                        return nlohmann::json{{"wind", wind}};
                      },
                  .load_host = [&](const nlohmann::json& data) { wind = data["wind"].get<int>(); }};
  options.bindings.function("wind", [&] { return wind; }).function("listen", [&](const Handle& callback) {
    game->keep("hit", callback);
  });
  const std::string script =
      "x = 0 function enter() listen(function(n) x = x * n end) end function update() x = x + wind() end";
  Play live(script, options);
  game = &live.game;
  Recorder recorder(live.game);
  History history(live.game, 1);
  for (int tick = 1; tick <= 6; ++tick) {
    wind = tick * tick;
    live.game.tick();
    if (tick % 2 == 0) live.game.call(live.game.kept("hit"), {tick});
    history.record();
    if (tick == 3) history.seek(history.first_tick());
  }
  const Recording session = Recording::parse(recorder.recording().to_text());
  const std::uint64_t expected = live.game.checksum();
  Play again(script, options);
  game = &again.game;
  wind = 0;
  for (std::int64_t tick = 0; tick < session.last_tick; ++tick) session.play_tick(again.game);
  BOOST_TEST(again.game.checksum() == expected);
}

BOOST_AUTO_TEST_SUITE_END()
