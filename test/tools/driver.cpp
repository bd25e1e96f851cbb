#include <moonstate/detail/lua.hpp>
#include <moonstate/tools.hpp>

#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

void call_global(lua_State* L, const char* name) {
  lua_getglobal(L, name);
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 0);
}

Driver plain_driver() {
  return {[] {
            lua_State* L = luaL_newstate();
            luaL_openlibs(L);
            return L;
          },
          [](lua_State* L, Saver& saver, const Source& source) {
            saver.load_chunk(source.read("main.lua").value(), "@main.lua");
            lua_call(L, 0, 0);
          },
          [](lua_State* L, const std::string& event) { call_global(L, event.c_str()); },
          [](lua_State* L, std::int64_t) { call_global(L, "update"); }};
}

VerifyOptions five_ticks() {
  return {.ticks = 5,
          .input = Recording::parse(R"({"tick": 2, "event": "earn", "args": [7]})"),
          .driver = plain_driver()};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tools_tests)

BOOST_AUTO_TEST_CASE(verify_plays_an_engine_by_its_driver) {
  const std::string game =
      "gold = 0 function earn(n) gold = gold + n + math.random(9) end function update() print(gold) ";
  BOOST_TEST(
      !verify(source_of({{"main.lua", game + "if gold > 0 then game.save('auto') end end"}}), five_ticks()));
  const auto found = verify(source_of({{"main.lua", game + "print(os.time()) end"}}), five_ticks());
  BOOST_TEST(found.value().tick == 1);
}

BOOST_AUTO_TEST_CASE(verify_patch_plays_an_engine_by_its_driver) {
  const Source old = source_of(
      {{"main.lua", "local function pay() end function earn() due = pay end function update() end"}});
  BOOST_TEST(verify_patch(old, old, five_ticks()).findings.empty());
  const PatchReport report =
      verify_patch(old, source_of({{"main.lua", "function earn() end function update() end"}}), five_ticks());
  BOOST_TEST_REQUIRE(report.findings.size() == 1U);
  BOOST_TEST(report.findings[0].tick == 2);
}

BOOST_AUTO_TEST_SUITE_END()
