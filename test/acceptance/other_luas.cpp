#include "cli/shell.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// A task for each way to wait inside an expression. Releases of Lua differ in which operands they have put
/// in registers by then. Each task prints whether it gets what it would have got without the wait.
std::string waits_in_expressions(int& count) {
  std::string script = R"(local game = require "@moonstate/game"
    local function wait() game.wait(2) return 3 end
    local function seven() return 7 end
    local box = {}
    local function outcome(...) local has_result, result = pcall(...) return has_result and result end
    local function try(name, f)
      game.spawn(function() print(name, outcome(f, wait, 5) == outcome(f, function() return 3 end, 5)) end)
    end
  )";
  const auto add = [&](const std::string& expression) {
    script += fmt::format("function f{0}(w, x) return {1} end try({0}, f{0})\n", ++count, expression);
  };
  const std::array operands = {"2", "1000", "2.0", "'6'", "x", "seven()"};
  for (const char* outer : operands) {
    for (const char* inner : operands) {
      for (const char* first : {"-", "+", "&", "==", "<"}) {
        for (const char* second : {"-", "+", "&", "<<", ".."})
          add(fmt::format("{} {} ({} {} w())", outer, first, inner, second));
      }
      for (const char* test : {"<", ">=", "=="})
        add(fmt::format("{} - ({} {} w() and 10 or 20)", outer, inner, test));
    }
  }
  for (const char* key : {"x < 9", "x > 9", "x == 5", "x + 1", "seven()", "not x", "x or 1", "2.5"}) {
    for (const char* value : {"w()", "x + w()", "tostring(w())"})
      script +=
          fmt::format("function f{0}(w, x) box[{1}] = {2} return box[({1}) or false] end try({0}, f{0})\n",
                      ++count, key, value);
  }
  return script;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(acceptance_tests)

// The command has the system's Lua, and `./dev luas` runs this on others.
BOOST_AUTO_TEST_CASE(a_wait_in_an_expression_is_right_or_stale_on_another_release_of_lua) {
  int count = 0;
  Shell shell;
  shell.write("game/main.lua", waits_in_expressions(count));
  Play play(Source::folder(shell / "game"), {.stale_tasks = StaleTasks::drop});
  play.ticks(1);
  shell.write("ours.sav", play.bytes());
  const std::string there = shell.output_of(
      "moonstate run game --ticks 1 --save theirs.sav; moonstate run game --load ours.sav --ticks 1 "
      "--stale-tasks drop");
  play.load(read_file(shell / "theirs.sav"));
  for (const std::string& printed : {there, play.ticks(1)}) {
    const std::size_t wrong = printed.find("false");
    BOOST_TEST(wrong == std::string::npos,
               printed.substr(wrong < 5 ? 0 : std::min(wrong - 5, printed.size()), 12));
    BOOST_TEST(std::ranges::count(printed, '\t') > count / 2);
  }
}

BOOST_AUTO_TEST_SUITE_END()
