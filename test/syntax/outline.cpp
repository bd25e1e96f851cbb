#include "syntax/outline.hpp"

#include <lua.hpp>

#include "support/play.hpp"
#include "vm/layout/call_site.hpp"
#include "vm/layout/inspector.hpp"

using namespace moonstate;
using namespace moonstate::detail;
using namespace support;

namespace {

/// Each function's name, with a `!` if it is declared.
std::string names_in(std::string_view text) {
  std::string names;
  for (const FunctionOutline& function : read_outline(text)) {
    if (function.signs.parent >= 0) names += function.signs.name + (function.signs.is_declared ? "! " : " ");
  }
  return names;
}

Sign body_of(const std::string& text) {
  return read_outline("return function() " + text + " end")[1].signs.body;
}

void expect_luas_counts(const std::string& text) {
  const std::unique_ptr<lua_State, void (*)(lua_State*)> state(luaL_newstate(), lua_close);
  BOOST_TEST_REQUIRE(luaL_loadbuffer(state.get(), text.data(), text.size(), "=") == LUA_OK);
  const Inspector inspector(state.get());
  const ChunkFacts facts = read_chunk_facts(inspector.prototype_of(inspector.at(-1)));
  const Outline outline = read_outline(text);
  BOOST_TEST_REQUIRE(outline.size() == facts.functions.size());
  for (std::size_t i = 0; i < outline.size(); ++i) {
    for (const bool iterates : {false, true}) {
      std::size_t count = 0;
      while (instruction_of_call(facts.functions[i].prototype, iterates, count)) ++count;
      BOOST_TEST((iterates ? outline[i].generic_loops : outline[i].calls).size() == count);
    }
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(syntax_tests)

BOOST_AUTO_TEST_CASE(a_function_is_named_by_what_it_is_declared_as_or_passed_to) {
  BOOST_TEST(names_in("local function a() end function T.b() end function T:c() end") == "a! T.b! T:c! ");
  BOOST_TEST(names_in("x = function() end t = {go = function() end}") == "x! t.go! ");
  BOOST_TEST(names_in("timer.after(3, function() end)") == "timer.after() ");
  BOOST_TEST(names_in("t = {function() end}") == "t[] ");
}

BOOST_AUTO_TEST_CASE(a_body_is_its_tokens) {
  BOOST_TEST(body_of("f(1) -- one\n") == body_of("--[==[ ]] ]==]\r\n f ( 1 )"));
  BOOST_TEST(body_of("f(1)") != body_of("f(2)"));
  BOOST_TEST(body_of("f('a')") != body_of("f('b')"));
  BOOST_TEST(body_of("f[[a\r\nb]]") == body_of("f[[a\nb]]"));
}

BOOST_AUTO_TEST_CASE(functions_and_calls_are_counted_as_lua_does) {
  expect_luas_counts(R"(local s <const>, t <close> = "function f() end\z
      ", nil; f"a"[[b]]{c = g()}:m(0x1p4, 1e-3, ...)
    for k in a(), b() do for j in c do goto on end ::on:: end
    repeat local x = (function() return h() end)() until x(- -1 // 2 .. #t)
    if false then never() elseif p() then return q(r()) else return (q()) end)");
  int files = 0;
  for (const char* folder : {"examples", "fixtures"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(in_project(folder))) {
      const std::string text = entry.path().extension() == ".lua" ? read_file(entry.path()) : "#";
      if (text.starts_with('#') || text.starts_with("\xef")) continue;
      BOOST_TEST_CONTEXT(entry.path()) { expect_luas_counts(text); }
      ++files;
    }
  }
  BOOST_TEST(files > 100);
}

BOOST_AUTO_TEST_CASE(what_is_no_lua_is_an_error) {
  for (const std::string& text :
       {std::string("x = 'open"), std::string("--[[ open"), std::string("function f("),
        std::string("x = = 1"), "x = " + std::string(100000, '(')})
    BOOST_TEST(!error_of([&] { read_outline(text); }).empty());
}

BOOST_AUTO_TEST_SUITE_END()
