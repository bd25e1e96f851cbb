#include "saver/adoption.hpp"
#include "script/modules/outline_file.hpp"
#include "support/own_engine.hpp"

using namespace moonstate;
using namespace support;

namespace {

std::string bytecode_of(const std::string& text, const char* name, bool is_stripped) {
  const std::unique_ptr<lua_State, void (*)(lua_State*)> state(luaL_newstate(), lua_close);
  BOOST_TEST_REQUIRE(luaL_loadbuffer(state.get(), text.data(), text.size(), name) == LUA_OK);
  std::string bytes;
  const auto add = [](lua_State*, const void* piece, std::size_t size, void* all) {
    return static_cast<std::string*>(all)->append(static_cast<const char*>(piece), size), 0;
  };
  lua_dump(state.get(), add, &bytes, is_stripped ? 1 : 0);
  return bytes;
}

std::string counter_script(int step) {
  return "local gold, hp = 10, 100 -- a comment\nlocal function pay() gold, hp = gold + " +
         std::to_string(step) + R"(, hp - 1 end
    task = coroutine.wrap(function() local calls = 0 local function bump() calls = calls + 1 end
      for i = 1, 9 do bump() pay() coroutine.yield() say(i, calls, gold, hp) end end)
    function update() task() end)";
}

}  // namespace

BOOST_AUTO_TEST_SUITE(saver_tests)

BOOST_AUTO_TEST_CASE(unchanged_bytecode_loads_exactly) {
  for (const bool is_stripped : {false, true})
    BOOST_TEST(promised_by_saver({{"main.lua", bytecode_of(counter_script(1), "@main.lua", is_stripped)}},
                                 3) == "1 1 11 99|2 2 12 98|");
}

BOOST_AUTO_TEST_CASE(changed_bytecode_follows_a_patch_by_its_outline_or_is_refused) {
  for (const bool is_stripped : {false, true}) {
    for (const bool has_outline : {false, true}) {
      const auto game = [&](int step) {
        Files files = {{"main.lua", bytecode_of(counter_script(step), "@main.lua", is_stripped)}};
        if (has_outline)
          files[detail::outline_file_name] = detail::write_outline_file({{"main.lua", counter_script(step)}});
        return files;
      };
      OwnEngine old(game(1)), patched(game(5));
      old.ticks(1);
      const std::string error = error_of([&] { patched.saver->restore(old.save()); });
      BOOST_TEST(error.empty() == has_outline, error);
      if (!has_outline) BOOST_TEST(contains(error, "moonstate outline"));
      if (has_outline) BOOST_TEST(patched.ticks(2) == "1 1 11 99|2 2 16 98|");
    }
  }
}

BOOST_AUTO_TEST_CASE(chunks_of_one_name_are_told_apart_by_their_contents) {
  const auto game = [](const std::string& cast) {
    return Files{{"main.lua", "for name in ('" + cast +
                                  "'):gmatch('%a+') do load('local n = 0 function ' .. name .. '(more) n = n "
                                  "+ more return n end', 'script')() end"}};
  };
  OwnEngine old(game("guard smith")), patched(game("cat smith guard"));
  old.run("guard(3) smith(7)");
  patched.saver->restore(old.save());
  BOOST_TEST(patched.run("say(cat(0), guard(0), smith(0))") == "0 3 7|");
}

BOOST_AUTO_TEST_CASE(scripts_from_an_archive_follow_patches_and_may_run_again) {
  const auto run = [](OwnEngine& engine, int wage) {
    engine.saver->load_chunk(
        "gold = gold or 0 function earn() gold = gold + " + std::to_string(wage) + " end", "@pack/rules.lua");
    lua_call(engine.L, 0, 0);
  };
  const auto boot = [&](int wage) {
    return OwnEngine::Setup{.before_boot = [wage](Saver& saver) {
      saver.load_chunk("gold = 0 function earn() gold = gold + " + std::to_string(wage) + " end",
                       "@pack/rules.lua");
      lua_call(saver.adoption().L(), 0, 0);
    }};
  };
  OwnEngine old({{"main.lua", ""}}, boot(1)), patched({{"main.lua", ""}}, boot(10));
  old.run("earn()");
  patched.saver->restore(old.save());
  BOOST_TEST(patched.run("earn() say(gold)") == "11|");
  run(old, 10);
  for (OwnEngine* loading : {&patched, &old}) {
    loading->saver->restore(old.save());
    BOOST_TEST(loading->run("earn() say(gold)") == "11|");
  }
}

BOOST_AUTO_TEST_SUITE_END()
