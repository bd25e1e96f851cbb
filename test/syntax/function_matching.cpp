#include "syntax/function_matching.hpp"

#include "support/patch.hpp"
#include "syntax/place_matching.hpp"

using namespace moonstate::detail;
using namespace support;

namespace {

struct OneFile : SourceTree {
  explicit OneFile(std::string text) : source(std::make_shared<SourceFile>(std::move(text))) {}

  std::shared_ptr<const SourceFile> file(const std::string& path) const override {
    return path == "main.lua" ? source : nullptr;
  }
  std::vector<std::string> paths() const override { return {"main.lua"}; }
  std::string module_name(const std::string& /*path*/) const override { return "main"; }

  std::shared_ptr<const SourceFile> source;
};

std::string text_of(const std::string& marked, bool is_patched) {
  return version_of({{"", marked}}, is_patched).at("");
}

/// Today's index of each old function, from 1: `-` where it is gone, and `?` where several fit.
std::string matches_in(const std::string& marked) {
  const SourceFile before(text_of(marked, false));
  OldProgram old = {{"main.lua", {before.hash(), {}}}};
  for (const FunctionOutline& function : before.outline())
    old["main.lua"].functions.push_back(function.signs);
  const OneFile today(text_of(marked, true));
  FunctionMatching matching(old, today, {});
  std::string matches;
  for (std::size_t index = 1; index < before.outline().size(); ++index) {
    const FunctionMatching::Result result = matching.find("main.lua", index);
    matches += result.found ? std::to_string(result.found->index) : result.candidates.empty() ? "-" : "?";
  }
  return matches;
}

/// The place among today's calls of the function's call with this place; or why there is none.
std::string place_in(const std::string& marked, std::size_t call) {
  const SourceFile before(text_of("function f() " + marked + " end", false));
  const SourceFile after(text_of("function f() " + marked + " end", true));
  const FunctionOutline& now = after.outline().at(1);
  const PlaceMatching::Place place =
      PlaceMatching(before.outline().at(1).steps, now).find_place(before.outline()[1].calls.at(call));
  return place.obstacle.empty() ? std::to_string(std::ranges::find(now.calls, place.step) - now.calls.begin())
                                : place.obstacle;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(syntax_tests)

BOOST_AUTO_TEST_CASE(a_function_is_matched_by_its_name_or_its_body) {
  BOOST_TEST(matches_in("«¦function new() end» function a() return «1¦x * y» end") == "2");
  BOOST_TEST(matches_in("function «a¦b»() return x + y * z end") == "1");
  BOOST_TEST(matches_in("«function a() return x end¦» function b() return y end") == "-1");
}

BOOST_AUTO_TEST_CASE(callbacks_are_matched_wherever_they_stand) {
  const std::string heal = "after(1, function() hp = hp + 1 end) ";
  const std::string pay = "after(1, function() print('paid', gold) end) ";
  BOOST_TEST(matches_in("«" + heal + pay + "¦" + pay + heal + "»") == "21");
  BOOST_TEST(matches_in("«" + heal + "¦on('key', function(k) while k do k = k.next end end)»") == "-");
}

BOOST_AUTO_TEST_CASE(a_call_keeps_its_place_while_others_come_and_go) {
  BOOST_TEST(place_in("«¦say('new')» walk(1) wait(«2¦5») «sing('old')¦»", 1) == "2");
  BOOST_TEST(contains(place_in("«¦pay(12)» wait(2) «pay(10)¦»", 0), "never run"));
  BOOST_TEST(contains(place_in("«wait(2)¦say('hi')»", 0), "gone"));
  BOOST_TEST(contains(place_in("«wait(2)¦while true do wait(2) end»", 0), "loop"));
}

BOOST_AUTO_TEST_SUITE_END()
