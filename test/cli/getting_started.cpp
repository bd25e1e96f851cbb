#include "cli/shell.hpp"

using namespace support;

BOOST_FIXTURE_TEST_SUITE(cli_tests, Shell)

BOOST_AUTO_TEST_CASE(init_makes_a_game_whose_own_commands_work) {
  const std::string told = output_of("moonstate init 'games/Zo\xc3\xab \\ inn/'");
  BOOST_TEST(contains(output_of(told.substr(told.find("moonstate run"))), "Sleep well"));
  BOOST_TEST(output_of("cd games/*; jq -r '.name, .version' game.json") == "Zo\xc3\xab \\ inn\n1\n");
  output_of("cd games/*; test -s .luarc.json; test -s .moonstate/types/@moonstate/game.lua");
  output_of("cd games/*; grep -o 'moonstate run.*--expect.*' main.lua | bash -e");
}

BOOST_AUTO_TEST_CASE(the_ci_job_of_init_passes_and_catches_a_patch_that_breaks_saves) {
  const std::string git = "git -c user.name=ci -c user.email=ci@example.org -C origin ";
  BOOST_TEST(
      contains(output_of("moonstate init 'origin/my game'; 'origin/my game/ci.sh'"), "No release is tagged"));
  output_of(git + "init -q; " + git + "add .; " + git + "commit -qm One; " + git + "tag v1");
  BOOST_TEST(!contains(output_of("'origin/my game/ci.sh'"), "No release is tagged"));

  output_of("sed -i '/game.wait(2)/{h;d}; /gold = gold - room_price/G' origin/*/main.lua");
  BOOST_TEST(run("'origin/my game/ci.sh'") == 1);
  run("TMPDIR=$PWD 'origin/my game/ci.sh' --update");
  output_of(git + "commit -qam Two; git clone -q --depth 1 \"file://$PWD/origin\" shallow");
  BOOST_TEST(run("TMPDIR=$PWD 'shallow/my game/ci.sh'") == 1);
  BOOST_TEST(contains(out, "rent"), out << err);
}

BOOST_AUTO_TEST_CASE(init_never_overwrites_and_writes_nothing_where_it_refuses) {
  for (const std::string file :
       {"main.lua", "golden.json", ".luarc.json", "other.lua", "states/town/a.lua"}) {
    output_of("rm -rf mine");
    write("mine/" + file, "mine");
    BOOST_TEST(run("moonstate init mine") == 2);
    BOOST_TEST(contains(err, "is there already"));
    BOOST_TEST(output_of("find mine -type f -exec cat {} +") == "mine");
  }
  write("notes/README", "mine");
  BOOST_TEST(output_of("cd notes; moonstate init . >/dev/null; cat README; jq -r .name game.json") ==
             "minenotes\n");
  BOOST_TEST(run("moonstate init notes/README") == 2);
}

BOOST_AUTO_TEST_CASE(the_example_in_each_commands_help_runs) {
  for (const std::string name :
       {"init", "run", "show", "diff", "check", "verify", "debug", "dap", "types", "outline", "completion"}) {
    const std::string example = output_of("moonstate " + name + " --help | sed -n 's/^ *Example: //p'");
    BOOST_TEST(example.starts_with("moonstate " + name + " "));
    BOOST_TEST(run(example) == (name == "diff" ? 1 : 0), example << err);
  }
}

BOOST_AUTO_TEST_CASE(a_random_seed_is_new_each_time_and_is_told) {
  write("dice/main.lua", "print(math.random(0))");
  const std::string first = output_of("moonstate run dice --ticks 0 --seed random");
  const std::string seed = err.substr(err.rfind(' '));
  BOOST_TEST(output_of("moonstate run dice --ticks 0 --seed" + seed) == first);
  BOOST_TEST(output_of("moonstate run dice --ticks 0 --seed random") != first);
  output_of("moonstate verify dice --ticks 2 --seed random");
  BOOST_TEST(run("moonstate run dice --ticks 0 --seed dice") == 2);
}

BOOST_AUTO_TEST_CASE(bash_completes_commands_flags_and_choices) {
  const auto offered = [&](const std::string& words) {
    return output_of("set +e; source <(moonstate completion bash); COMP_WORDS=(moonstate " + words +
                     "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _moonstate; echo \"${COMPREPLY[*]}\"");
  };
  BOOST_TEST(offered("d") == "diff debug dap\n");
  BOOST_TEST(offered("run inn --sa") == "--save --saves\n");
  BOOST_TEST(offered("check --format ''") == "json text\n");
  BOOST_TEST(offered("completion z") == "zsh\n");
  BOOST_TEST(offered("run ''") == "\n");
  BOOST_TEST(run("moonstate completion csh") == 2);
}

BOOST_AUTO_TEST_SUITE_END()
