#include "support/patch.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

namespace {

template <typename Work>
std::vector<Problem> problems_of(Work work) {
  try {
    work();
  } catch (const Error& error) {
    BOOST_TEST((error.code() == error.problems().front().code));
    return error.problems();
  }
  return {};
}

template <typename Work>
std::string_view code_of(Work work) {
  return name_of(problems_of(work).at(0).code);
}

const Files patrol = {{"main.lua", R"(local «old¦new» = 0 function bump() «old¦new» = «old¦new» + 1 end
    function enter() bump() «game.wait(5)¦coroutine.yield()» end function loaded() print('loaded') end)"}};

}  // namespace

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(a_refused_save_lists_all_its_problems) {
  Play play("function enter()\nt = {}\nfor i = 1, 25 do t[i] = load 'return 1' end end");
  const std::vector<Problem> problems = problems_of([&] { play.bytes(); });
  BOOST_TEST_REQUIRE(problems.size() == 25U);
  const Problem& first = problems[0];
  BOOST_TEST((first.code == Code::unsaveable && first.path == "main.t[10]" && first.file == "main.lua" &&
              first.line == 3));
  BOOST_TEST(contains(first.fix, "keep the text"));
  const std::string message = error_of([&] { play.bytes(); });
  BOOST_TEST((std::ranges::count(message, '\n') == 20 && message.ends_with("and 5 more")));
}

BOOST_AUTO_TEST_CASE(a_refused_load_lists_the_problems_of_every_state) {
  const Files files = {
      {"states/main/a.lua", "«local function f() end¦» function enter() x = {f} game.push('top') end"},
      {"states/top/a.lua", "«local function g() return 1 end¦» function enter() y = {g} end"}};
  const std::string saved = Play(version_of(files, false)).bytes();
  const std::vector<Problem> problems = problems_of([&] { Play(version_of(files, true)).load(saved); });
  BOOST_TEST_REQUIRE(problems.size() == 2U);
  BOOST_TEST((problems[0].path == "main.x[1]" && problems[1].path == "top.y[1]"));
  BOOST_TEST((problems[1].code == Code::function_gone && problems[1].file == "states/top/a.lua"));
}

BOOST_AUTO_TEST_CASE(a_code_tells_failures_apart) {
  const Scratch folder;
  Play play(Files{{"main.lua", "function update() \n error('no') end"}, {"game.json", R"({"name": "a"})"}},
            {.saves = folder.path()});
  BOOST_TEST(code_of([&] { play.game.load("none"); }) == "not_found");
  folder.write("cut.sav", play.bytes().substr(0, 30));
  BOOST_TEST(code_of([&] { play.game.load("cut"); }) == "damaged");
  BOOST_TEST(code_of([&] { play.load(R"({"format": 99})"); }) == "newer_version");
  BOOST_TEST(code_of([&] { play.load(Play("").bytes()); }) == "other_game");
  BOOST_TEST(code_of([&] { play.game.snapshot().to_bytes({.save_bytes = 9}); }) == "too_large");
  BOOST_TEST(code_of([&] { play.game.snapshot().write(folder / "no/folder"); }) == "cannot_write");
  const Problem raised = problems_of([&] { play.ticks(1); }).at(0);
  BOOST_TEST((raised.code == Code::script_error && raised.file == "main.lua" && raised.line == 2));
}

BOOST_AUTO_TEST_CASE(a_game_can_try_strictly_and_then_again) {
  const Snapshot saved = Play(version_of(patrol, false)).game.snapshot();
  Play play(version_of(patrol, true));
  BOOST_TEST(code_of([&] { play.game.restore(saved); }) == "task_stale");
  BOOST_TEST(problems_of([&] { play.game.restore(saved, {StaleTasks::drop, true}); }).size() == 1U);
  BOOST_TEST(play.printed == "");
  const LoadReport report = play.game.restore(saved, {StaleTasks::drop});
  BOOST_TEST_REQUIRE(report.problems.size() == 1U);
  BOOST_TEST((report.problems[0].code == Code::task_stale));
  BOOST_TEST(report.problems[0].message == report.lines()[0]);
}

BOOST_AUTO_TEST_CASE(a_trial_gives_the_report_and_keeps_the_game) {
  const Scratch folder;
  nlohmann::json host = 1;
  const Options options{.saves = folder.path(),
                        .save_host = [&] { return host; },
                        .load_host = [&](const nlohmann::json& data) { host = data; }};
  const Snapshot saved = Play(version_of(patrol, false), options).game.snapshot();
  Files files = version_of(patrol, true);
  files["game.json"] = R"({"version": 2})";
  files["migrations/2.lua"] = "return function() print(math.random(9)) game.delete('a') game.save('b') end";
  host = 2;
  Play play(files, options);
  play.ticks(2);
  play.game.save("a");
  const std::string before = play.bytes();
  BOOST_TEST(code_of([&] { play.game.try_restore(saved); }) == "task_stale");
  const LoadReport tried = play.game.try_restore(saved, {StaleTasks::restart});
  BOOST_TEST((play.bytes() == before && play.printed.empty() && host == 2));
  BOOST_TEST(play.game.slots().list().at(0).name == "a");
  BOOST_TEST(play.game.slots().list().size() == 1U);
  BOOST_TEST(tried.lines() == play.game.restore(saved, {StaleTasks::restart}).lines());
  BOOST_TEST(tried.lines().size() == 3U);
}

BOOST_AUTO_TEST_SUITE_END()
