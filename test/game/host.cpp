// What a host's own code can do to a game: its hooks, its exceptions, and the lifetimes of what it holds.
#include "support/play.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

namespace {

Options keeping(nlohmann::json& data) {
  return {.save_host = [&data] { return data; },
          .load_host = [&data](const nlohmann::json& saved) { data = saved; }};
}

struct Monster {
  int id = 0;
};

/// The host's data is the last id that it gave out.
Options with_monsters(nlohmann::json& last_id) {
  Options options = keeping(last_id);
  options.bindings.function("spawn", [&last_id] { return Monster{last_id = last_id.get<int>() + 1}; });
  options.bindings.type<Monster>("Monster")
      .field("id", &Monster::id)
      .saved([](const Monster& monster) { return monster.id; },
             [](const nlohmann::json& id) { return Monster{id}; });
  return options;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(the_hosts_data_is_never_passed_over_in_silence) {
  nlohmann::json data;
  Play play("", keeping(data));
  const std::string of_null = play.bytes();
  data = 5;
  const std::string of_five = play.bytes();
  play.load(of_null);
  BOOST_TEST(data.is_null());
  BOOST_TEST(contains(Play("").load(of_five).dropped.at(0), "load_host"));
}

BOOST_AUTO_TEST_CASE(an_entity_that_only_a_patched_boot_makes_is_reported) {
  nlohmann::json last_id = 0;
  const std::string script =
      "cat, pack = spawn(), {spawn()} local rat = spawn() spawn() function enter() cat = spawn() "
      "print(rat.id) end ";
  const std::string old = Play(script, with_monsters(last_id)).bytes();
  BOOST_TEST(Play(script, with_monsters(last_id)).load(old).lines().empty());
  BOOST_TEST(contains(Play(script + "dog = spawn()", with_monsters(last_id)).load(old).dropped.at(0),
                      "1 new Monster"));
  Play migrated(Files{{"game.json", R"({"version": 2})"},
                      {"main.lua", script + "dog = spawn()"},
                      {"migrations/2.lua", "return function(globals) globals.dog = spawn() end"}},
                with_monsters(last_id));
  BOOST_TEST(migrated.load(old).dropped.empty());
  BOOST_TEST(migrated.game.top().get("dog").object<Monster>()->id == 6);
}

BOOST_AUTO_TEST_CASE(a_boot_cannot_reach_the_running_game) {
  Game* game = nullptr;
  Options options;
  options.bindings.function("poke", [&] { game->top().set("n", 99); })
      .function("post", [&] { game->post("hello"); })
      .function("call_back", [&](const Handle& function) { return game->call(function).values.at(0); });
  Play play(
      "n = call_back(function() return 1 end) _, why = pcall(poke) post() function hello() print(n) end",
      options);
  game = &play.game;
  BOOST_TEST(play.ticks(1) == "1|");
  BOOST_TEST(contains(game->top().get("why").as<std::string>(), "while one boots"));
  game->reload();
  BOOST_TEST(play.ticks(1) == "");
  game->top().execute("poke()");
  BOOST_TEST(game->top().get("n").as<int>() == 99);
}

BOOST_AUTO_TEST_CASE(of_the_callbacks_that_boots_register_only_the_running_one_is_valid) {
  std::vector<Handle> listeners;
  Options options;
  options.bindings.function("listen", [&](const Handle& function) { listeners.push_back(function); });
  const std::string script = "listen(function() print('heard') end)";
  Play play(
      Files{{"game.json", R"({"version": 2})"}, {"main.lua", script}, {"migrations/2.lua", "error('bad')"}},
      options);
  const auto notify = [&] {
    for (const Handle& listener : listeners) {
      if (listener.is_valid()) play.game.call(listener);
    }
    return play.ticks(0);
  };
  const std::string old = Play(script, options).bytes();
  const Checkpoint first = play.game.checkpoint();
  BOOST_TEST(contains(error_of([&] { play.load(old); }), "bad"));
  BOOST_TEST(notify() == "heard|");
  play.game.reload();
  BOOST_TEST(notify() == "heard|");
  play.game.rollback(first);
  BOOST_TEST(notify() == "heard|");
}

BOOST_AUTO_TEST_CASE(an_error_after_a_load_says_that_the_load_took_effect) {
  nlohmann::json data = 1;
  const std::string saved = Play("function enter() n = 1 end", keeping(data)).bytes();
  Play play("n = 2 function loaded() error('late') end");
  BOOST_CHECK_EXCEPTION(play.load(saved), ErrorAfterLoad,
                        [](const ErrorAfterLoad& error) { return error.report().dropped.size() == 1; });
  BOOST_TEST(play.game.top().get("n").as<int>() == 1);
}

BOOST_AUTO_TEST_CASE(what_outlives_its_game_gives_errors) {
  const Source source = source_of({{"main.lua", "function update() restart() finished = true end"}});
  std::optional<Game> game;
  Options options;
  options.bindings.function("restart", [&] { game.emplace(source); });
  const State state = game.emplace(source, options).top();
  History history(*game);
  game->tick();
  BOOST_TEST(game->current_tick() == 0);
  BOOST_TEST(contains(error_of([&] { state.get("finished"); }), "destroyed"));
  BOOST_TEST(contains(error_of([&] { history.record(); }), "destroyed"));

  Game other(source, options);
  const State replaced = game->top();
  *game = std::move(other);
  BOOST_TEST(contains(error_of([&] { replaced.name(); }), "replaced"));
  BOOST_TEST(contains(error_of([&] { other.tick(); }), "moved from"));  // NOLINT(*-use-after-move)
  game->tick();
  BOOST_TEST(game->current_tick() == 0);
}

BOOST_AUTO_TEST_CASE(a_hook_that_throws_gives_an_error_and_changes_nothing) {
  const Scratch folder;
  std::string failing;
  const auto pass = [&](const std::string& hook) {
    if (hook == failing) throw std::logic_error("broken");
  };
  Options options{.saves = folder.path(),
                  .on_new_state = [&](lua_State*) { pass("on_new_state"); },
                  .save_host = [&] { return pass("save_host"), 1; },
                  .load_host = [&](const nlohmann::json&) { pass("load_host"); }};
  options.bindings.function("spawn", [] { return Monster(); });
  options.bindings.type<Monster>("Monster")
      .field("id", &Monster::id)
      .saved([&](const Monster& monster) { return pass("save hook"), monster.id; },
             [&](const nlohmann::json& id) { return pass("load hook"), Monster{id}; });
  const Source files = source_of({{"main.lua", R"(m = spawn() function update(tick) m.id = tick end
    function keep() game.save('a') end function save_failed(_, message) print(message) end)"}});
  Play play(Source{[&](const std::string& path) { return pass("game.json"), files.read(path); },
                   [&](const std::string& path) { return pass("states/"), files.list(path); }},
            options);
  const Checkpoint start = play.game.checkpoint();
  const std::string first = play.bytes();
  play.ticks(2);
  const std::string before = play.bytes();
  const std::function<void()> save = [&] { play.bytes(); };
  const std::function<void()> load = [&] { play.load(first); };
  const std::function<void()> reload = [&] { play.game.reload(); };
  const std::function<void()> take = [&] { play.game.checkpoint(); };
  const std::function<void()> go_back = [&] { play.game.rollback(start); };
  for (const auto& [hook, works] :
       std::map<std::string, std::vector<std::function<void()>>>{{"on_new_state", {load}},
                                                                 {"save_host", {save, load, take, go_back}},
                                                                 {"load_host", {load, go_back}},
                                                                 {"save hook", {save, take}},
                                                                 {"load hook", {load, go_back}},
                                                                 {"game.json", {reload}},
                                                                 {"states/", {reload}}}) {
    for (const auto& work : works) {
      failing = hook;
      const std::string message = error_of(work);
      failing.clear();
      BOOST_TEST(contains(message, hook));
      BOOST_TEST((message.ends_with(": broken") && play.bytes() == before));
    }
  }
  failing = "save_host";
  play.game.emit("keep");
  BOOST_TEST(play.printed == "save_host: broken|");
}

BOOST_AUTO_TEST_CASE(a_notice_can_save_the_game) {
  Game* game = nullptr;
  std::string saved;
  const Files files{{"states/main/a.lua", "function update() game.push('cave') end"},
                    {"states/cave/a.lua", "function enter() is_lit = true end"}};
  Play play(files, {.on_notice = [&](std::string_view) { saved = game->snapshot().to_bytes(); }});
  game = &play.game;
  play.ticks(1);
  BOOST_TEST((saved == play.bytes() && game->top().get("is_lit").as<bool>()));
}

BOOST_AUTO_TEST_CASE(a_bad_value_spoils_no_tick) {
  std::string heard;
  Play play("function say(n) print(n) end function update(tick) print('update', tick) end",
            {.on_error = [&](const ScriptError& error) { heard = error.what(); }});
  BOOST_TEST(contains(error_of([&] { play.game.tick({Handle()}); }), "outdated"));
  play.game.post("say", {Handle()});
  play.game.post("say", {2});
  BOOST_TEST(play.ticks(1) == "2|update\t1|");
  BOOST_TEST(contains(heard, "the event 'say': the handle is outdated"));
}

BOOST_AUTO_TEST_SUITE_END()
