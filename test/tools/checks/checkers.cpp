#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

std::string verdict(const std::string& script) {
  const auto found = verify(source_of({{"main.lua", script}}), {.ticks = 5});
  return found ? fmt::format("{}: {}", found->tick, found->message) : "ok";
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tools_tests)

BOOST_AUTO_TEST_CASE(verify_finds_games_that_break_the_promise) {
  BOOST_TEST(verdict("n = 0 function update() n = n + math.random(9) print(n) end function loaded() "
                     "print('welcome back') end") == "ok");
  BOOST_TEST(verdict("n = 0 function loaded() n = n + 1 end") == "0: right after a load, main.n: 0 -> 1");
  BOOST_TEST(contains(verdict("function update(tick) if tick == 3 then at = os.time() end end"),
                      "3: after playing it, main.at"));
  BOOST_TEST(contains(verdict("game.transient('c') function update() c = (c or 0) + 1 print(c) end"),
                      R"(2: the straight run printed "2", and the loaded one "1")"));
}

BOOST_AUTO_TEST_CASE(verify_fails_on_a_script_error_that_the_host_listens_for) {
  int heard = 0;
  const auto listening = [&](bool) { return Options{.on_error = [&](const ScriptError&) { ++heard; }}; };
  const Source broken = source_of({{"main.lua", "function update() error 'a typo' end"}});
  BOOST_TEST(contains(error_of([&] { verify(broken, {.ticks = 3}, listening); }), "a typo"));
  BOOST_TEST(heard == 1);
}

BOOST_AUTO_TEST_CASE(a_hand_edit_of_the_wrong_kind_is_named) {
  Play play("x = 1");
  const auto original = nlohmann::json::parse(play.game.snapshot().to_text());
  for (const auto& [where, value, cause] : std::vector<std::tuple<std::string, nlohmann::json, std::string>>{
           {"/format", "1", "`format` must be an integer"},
           {"/format", 1.5, "`format` must be an integer"},
           {"/deep", 1, "`deep` must be an array"},
           {"/random", std::string(64, '0'), "`random` is all zeros"},
           {"/states/0/globals/$id", "a", "`$id` must be an integer"},
           {"/states/0/globals/$items", 1, "`$items` must be an array"},
           {"/states/0/globals/$pairs", {1}, "`$pairs` must hold"},
           {"/states/0/globals/x", {{"$ref", "a"}}, "`$ref` must be an integer"},
           {"/states/0/globals/x", {{"$int", 1}}, "`$int` must be a string"}}) {
    nlohmann::json document = original;
    document[nlohmann::json::json_pointer(where)] = value;
    BOOST_TEST(contains(error_of([&] { play.load(document.dump()); }), cause));
    BOOST_TEST(contains(error_of([&] { validate(Snapshot::from_bytes(document.dump())); }), cause));
  }
}

BOOST_AUTO_TEST_CASE(editor_settings_with_comments_are_left_alone) {
  for (const char* file : {".luarc.json", ".luarc.jsonc"}) {
    auto files = editor_files(source_of({{"main.lua", ""}, {file, "{ // mine\n\"hint.enable\": true,}"}}));
    BOOST_TEST((!files.contains(".luarc.json") && !files.contains(".luarc.jsonc")));
    const std::string suggested = files[suggested_editor_settings];
    BOOST_TEST((contains(suggested, "hint.enable") && contains(suggested, ".moonstate/types")));
    files = editor_files(source_of({{"main.lua", ""}, {file, "// mine\n" + suggested}}));
    BOOST_TEST(!files.contains(suggested_editor_settings));
  }
}

BOOST_AUTO_TEST_CASE(validate_finds_a_missing_part) {
  auto document = nlohmann::json::parse(Play("x = 1").game.snapshot().to_text());
  BOOST_CHECK_NO_THROW(validate(Snapshot::from_bytes(document.dump())));
  document["states"][0].erase("globals");
  BOOST_TEST(contains(error_of([&] { validate(Snapshot::from_bytes(document.dump())); }), "`globals`"));
}

BOOST_AUTO_TEST_CASE(input_lines_read_as_people_keep_them) {
  Play play("function hit(...) print(select('#', ...), ...) end");
  Recording::parse("\xef\xbb\xbf\r\n{\"args\": [1, null, 3], \"event\": \"hit\", \"tick\": 1}\r\n\r\n")
      .feed(play.game);
  BOOST_TEST(play.ticks(1) == "3\t1\tnil\t3|");
  BOOST_TEST(contains(error_of([] { Recording::parse("\n{\"tick\": 1, \"evnet\": \"x\"}", "in.jsonl"); }),
                      "in.jsonl:2: unknown key \"evnet\"; did you mean 'event'?"));
}

BOOST_AUTO_TEST_CASE(editor_files_describe_the_bindings_and_keep_settings) {
  Bindings bindings;
  bindings.module("@engine/audio")
      .function("play", [](const std::string&, std::optional<double>) { return true; }, {"sound", "volume"});
  auto files =
      editor_files(source_of({{"main.lua", ""}, {".luarc.json", R"({"hint.enable": true})"}}), bindings);
  BOOST_TEST(contains(files[".moonstate/types/@engine/audio.lua"],
                      "---@param sound string\n---@param volume number?\n---@return boolean\nfunction "
                      "module.play(sound, volume) end"));
  BOOST_TEST(nlohmann::json::parse(files[".luarc.json"])["hint.enable"] == true);
}

BOOST_AUTO_TEST_CASE(verify_finds_a_draw_that_changes_the_state) {
  const auto check = [](const std::string& body) {
    return verify(source_of({{"main.lua", "function draw() " + body + " end"}}),
                  {.ticks = 2, .draws = {"draw"}});
  };
  BOOST_TEST(!check("print(math.random(9))"));
  BOOST_TEST(check("frames = 1").value().message == "after a draw, main.frames: added 1");
}

BOOST_AUTO_TEST_CASE(verify_rollback_finds_a_binding_with_state_of_its_own) {
  int count = 0;
  const auto check = [&](bool is_saved) {
    Options options;
    options.bindings.function("next_id", [&] { return ++count; });
    if (is_saved) options.save_host = [&] { return nlohmann::json(count); };
    if (is_saved) options.load_host = [&](const nlohmann::json& data) { count = data.get<int>(); };
    count = 0;
    return verify_rollback(source_of({{"main.lua",
                                       "function update(tick) print(math.random(9)) game.save('auto') if "
                                       "tick == 5 then id = next_id() end end"}}),
                           {.ticks = 8}, 3, [&] { return options; });
  };
  BOOST_TEST(!check(true));
  BOOST_TEST(render(check(false), 8) == "tick 5: played again from tick 2, main.id: 1 -> 2\n");
}

BOOST_AUTO_TEST_CASE(an_event_that_reaches_nothing_and_is_spelt_nowhere_is_noted) {
  std::string notes;
  const Recording input = Recording::parse(R"({"tick": 1, "event": "Talk"}
    {"tick": 1, "event": "door_1"}
    {"tick": 2, "event": "later"})");
  verify(
      source_of(
          {{"main.lua",
            "function talk() game.wait_for('later') end function enter() game.wait_for('door_' .. 1) end"}}),
      {.ticks = 2, .input = input, .on_note = [&](std::string_view note) { notes += note; }});
  BOOST_TEST(notes ==
             "input: the event 'Talk' of tick 1 reaches no script, and none spells it; did you mean 'talk'?");
}

BOOST_AUTO_TEST_SUITE_END()
