#include <boost/test/unit_test.hpp>

#include "support/checks.hpp"
#include "support/patch.hpp"
#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

Files program(const std::string& main, Files more = {}, const std::string& settings = "") {
  more.insert({{"game.json", R"({"entry": "main.lua")" + settings + "}"}, {"main.lua", main}});
  return more;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(script_tests)

BOOST_AUTO_TEST_CASE(a_program_has_ordinary_globals_and_saves_only_its_own) {
  const Files files =
      program(R"(unpack, count = table.unpack, 0
    setmetatable(_G, {__index = function(_, k) error('no ' .. k, 0) end})
    function update()
      count = count + require('lib.sum') {1, 2}
      if count == 3 then utf8 = nil end
      print(count, rawget(_G, 'utf8'), select(2, pcall(function() return typo end)))
    end)",
              {{"lib/sum.lua", "return function(t) local a, b = unpack(t) return a + b end"}});
  BOOST_TEST(promised(files, 2) == "3\tnil\tno typo|6\tnil\tno typo|");
  const auto globals = nlohmann::json::parse(Play(files).game.snapshot().to_text())["states"][0]["globals"];
  BOOST_TEST((globals.contains("count") && !globals.contains("print")));
}

BOOST_AUTO_TEST_CASE(require_follows_path_preload_and_searchers) {
  BOOST_TEST(promised(program(R"(package.path = 'src/?.lua;' .. package.path
    package.preload.ready = function(...) return table.concat({...}, ' ') end
    table.insert(package.searchers, function(name) return function() return name .. '!' end end)
    function update(tick) print(require(({'a', 'ready', 'nowhere'})[tick] or 'a')) end)",
                              {{"src/a.lua", "return ..."}}),
                      3) == "a\tsrc/a.lua|ready :preload:\t:preload:|nowhere!\tnil|");
}

BOOST_AUTO_TEST_CASE(nothing_is_read_outside_the_source_or_as_bytecode) {
  const auto result = [](const std::string& call) { return Play(program("print(" + call + ")")).ticks(0); };
  for (const char* path : {"../x.lua", "/etc/passwd", "a/../../x.lua", "C:/x.lua"})
    BOOST_TEST(contains(result(std::string("loadfile '") + path + "'"), "outside the game's folder"));
  BOOST_TEST(
      contains(result("load(string.dump(function() end), 'x', 'b')"), "attempt to load a binary chunk"));
  BOOST_TEST(contains(result("load(string.dump(function() end))"), "attempt to load a binary chunk"));
}

BOOST_AUTO_TEST_CASE(each_entity_has_its_own_run_of_a_script_and_follows_a_patch) {
  const Files files =
      program(R"(all = {}
    function update()
      local env = setmetatable({}, {__index = _G})
      loadfile('npc.lua', 't', env)(#all + 1)
      all[#all + 1] = env
      for _, npc in ipairs(all) do npc.think() end
    end)",
              {{"npc.lua", "local id, n = ..., 0 function think() n = n + «1¦10» print(id, n) end"}});
  BOOST_TEST(promised(version_of(files, false), 2) == "1\t1|1\t2|2\t1|");
  BOOST_TEST(after_patch(files) == "1\t11|2\t10|");
}

BOOST_AUTO_TEST_CASE(loaded_text_is_saved_only_where_both_games_allow_it) {
  const std::string main =
      R"(function enter() step = load('local n = 0 return function() n = n + 1 return n end')() end
    function update() print(step()) end)";
  const Files allowing = program(main, {}, R"(, "save_loaded_code": true)");
  BOOST_TEST(promised(allowing, 3) == "1|2|3|");
  BOOST_TEST(contains(error_of([&] { Play(program(main)).bytes(); }), "save_loaded_code"));
  Code code{};
  error_of([&] { Play(program(main)).load(Play(allowing).bytes()); }, &code);
  BOOST_TEST((code == Code::loaded_code));
}

BOOST_AUTO_TEST_CASE(a_transient_field_is_nil_after_a_load) {
  const std::string main = R"(local Sprite = {__transient = {image = true}}
    old = setmetatable({image = 'boot'}, Sprite)
    function enter() new = setmetatable({x = 1, image = 'play'}, Sprite) end
    function loaded() print(old.image, new.image, new.x) end)";
  for (const Files& files : {program(main), Files{{"main.lua", main}}}) {
    Play play(files);
    play.load(play.bytes());
    BOOST_TEST(play.ticks(0) == "nil\tnil\t1|");
  }
}

BOOST_AUTO_TEST_SUITE_END()
