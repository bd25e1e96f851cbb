#include "cli/shell.hpp"

using namespace support;

BOOST_FIXTURE_TEST_SUITE(cli_tests, Shell)

BOOST_AUTO_TEST_CASE(the_demo_carries_on_in_a_new_process) {
  const std::string straight = output_of("moonstate run" + demo + "--ticks 40");
  BOOST_TEST(contains(straight, "The cat ignores you."));
  BOOST_TEST(contains(straight, "The end."));
  BOOST_TEST(output_of("moonstate run" + demo + "--ticks 9 --save a.sav; moonstate run" + demo +
                       "--load a.sav --ticks 40") == straight);
  BOOST_TEST(output_of("zstd -dc a.sav | jq -c '.states[0].globals | keys'") == "[\"cat\"]\n");
}

BOOST_AUTO_TEST_CASE(files_follow_their_schemas) {
  const std::string check = "/usr/bin/python3 -W ignore -m jsonschema -i ";
  output_of(
      "moonstate run" + demo +
      "--ticks 20 --save a.json; moonstate run fixtures/format-1/game --ticks 3 --save b.json; moonstate "
      "show b.json world.hero --json > c.json\n" +
      check + "a.json -i b.json -i c.json -i fixtures/format-1/tick-3.json schemas/snapshot.schema.json\n" +
      check + "examples/demo/game.json schemas/game.schema.json\n" +
      "head -1 examples/demo/input.jsonl > line.json; " + check + "line.json schemas/input.schema.json\n" +
      "moonstate diff a.json b.json --format json > d.json || true; " + check +
      "d.json schemas/diff.schema.json");
  const std::string cases = "cd fixtures/acceptance/content; ";
  BOOST_TEST(run("(" + cases +
                 "cd stand-in-left-by-the-migrations-is-refused; "
                 "moonstate verify before --patched after --ticks 3 --format json) > v.json") == 1);
  output_of("for file in fixtures/acceptance/content/*/after/migrations/*.json; do " + check +
            "$file schemas/migration.schema.json; done");
  BOOST_TEST(run(R"(echo '{"renamed": {"a.lua": "b"}}' > m.json; )" + check +
                 "m.json schemas/migration.schema.json") == 1);
  output_of(check + "v.json schemas/verify.schema.json");
  BOOST_TEST(run("jq '.states[0].globals.x = {\"$oops\": 1}' a.json > bad.json; " + check +
                 "bad.json schemas/snapshot.schema.json") == 1);
}

BOOST_AUTO_TEST_CASE(saves_load_as_other_tools_leave_them) {
  output_of(
      R"(mkdir 'jeu été'; cp -r fixtures/format-1/game/. 'jeu été'; moonstate run 'jeu été' --load fixtures/format-1/tick-3.sav --ticks 0 --save clean.sav
    find 'jeu été' -type f -exec sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' {} +
    jq -S . fixtures/format-1/tick-3.json > sorted.json; zstd -dc clean.sav | zstd -19 --no-check > again.sav
    zstd -dc clean.sav | zstd --long=28 > long.sav; (printf '\x5f\x2a\x4d\x18\x01\0\0\0!'; cat clean.sav) > noted.sav
    for save in sorted.json again.sav long.sav noted.sav; do moonstate run 'jeu été' --load $save --ticks 0 --save out.sav; cmp out.sav clean.sav; done)");
}

BOOST_AUTO_TEST_CASE(an_edit_with_jq_keeps_floats_and_integers_apart) {
  write("game/main.lua",
        "at, junk, mixed, hp = {x = 2.0, y = 0.5}, {'a', {b = true}}, {1, 2.0, 3}, 7\n"
        "function update() print(at.x, at.y, hp, table.unpack(mixed)) end");
  output_of("moonstate run game --ticks 0 --save a.json");
  // The sed is what jq 1.6 does, for machines whose jq keeps numbers.
  const auto after = [](std::string_view edit) {
    return fmt::format(
        R"(jq '.states[0].globals |= ({})' a.json | sed -E 's/([0-9])\.0(,?)$/\1\2/' > b.json; )"
        "moonstate run game --load b.json --ticks 1",
        edit);
  };
  BOOST_TEST(output_of(after("del(.junk) | .a = {new: 1} | .hp = 9")) == "2.0\t0.5\t9\t1\t2.0\t3\n");
  BOOST_TEST(output_of(after(".at.x = 5 | .mixed = [4, 5, 6]")) == "5.0\t0.5\t7\t4\t5.0\t6\n");
  BOOST_TEST(run(after("del(.mixed[0])")) == 2);
  BOOST_TEST(contains(err, "cannot be told apart"));
  BOOST_TEST(output_of("jq 'del(.floats)' b.json > c.json; moonstate run game --load c.json --ticks 1") ==
             "2\t0.5\t7\t2\t3\n");
}

BOOST_AUTO_TEST_CASE(bad_input_gets_one_line_and_changes_no_save) {
  write("cut.sav", moonstate::read_file(in_project("fixtures/format-1/tick-3.sav")).substr(0, 99));
  write("bad.jsonl", "\n{");
  write("kept.sav", "old");
  for (const auto& [flags, cause] : std::map<std::string, std::string>{
           {"nowhere", "nowhere"},
           {"examples/demo --load cut.sav", "cut.sav: the save is damaged"},
           {"examples/demo --input bad.jsonl", "bad.jsonl:2"},
           {"examples/demo --seed x", "--seed"},
           {"examples/demo --load fixtures/format-1/tick-3.sav", "another game"}}) {
    BOOST_TEST(run("moonstate run --ticks 1 --save kept.sav " + flags) == 2);
    BOOST_TEST(contains(err, cause));
    BOOST_TEST(std::ranges::count(err, '\n') == 1);
  }
  write("broken/main.lua", "function update() error('boom') end");
  BOOST_TEST(run("moonstate run broken --ticks 1 --save kept.sav") == 2);
  BOOST_TEST(contains(err, "main.lua:1: boom\nstack traceback"));
  BOOST_TEST(moonstate::read_file(path() / "kept.sav") == "old");
}

BOOST_AUTO_TEST_CASE(a_bomb_is_refused_quickly) {
  BOOST_TEST(run("head -c 300M /dev/zero | zstd > bomb.sav; timeout 20 moonstate check bomb.sav "
                 "--max-save-bytes 1000000") == 1);
  BOOST_TEST(contains(out, "limit of 1000000 bytes"));
}

BOOST_AUTO_TEST_CASE(each_checker_can_fail) {
  const std::string golden = "moonstate run" + demo + "--expect golden.json --ticks ";
  BOOST_TEST(run(golden + "3") == 2);
  BOOST_TEST(run(golden + "3 --update; " + golden + "3") == 0);
  BOOST_TEST(run(golden + "5") == 1);
  BOOST_TEST(contains(out, "town.<shared>.gold: 12 -> 2"));
  BOOST_TEST(run("moonstate check golden.json --game examples/demo") == 0);
  BOOST_TEST(run("moonstate check golden.json --game fixtures/format-1/game") == 1);
  BOOST_TEST(run("moonstate diff golden.json fixtures/demo-tick-9.json") == 1);
  BOOST_TEST(run("moonstate verify" + demo + "--ticks 40") == 0);
  write("cheat/main.lua", "n = 0 function loaded() n = 1 end");
  BOOST_TEST(run("moonstate verify cheat --ticks 3") == 1);
}

BOOST_AUTO_TEST_CASE(check_gives_problems_as_json_and_can_be_strict) {
  write("old/main.lua",
        "local function f() end function enter() on_done = {f} require('@moonstate/game').wait(9) end");
  write("new/main.lua", "");
  write("near/main.lua", "local function f() end");
  output_of("moonstate run old --ticks 0 --save a.sav; moonstate check a.sav --game near --stale-tasks drop");
  BOOST_TEST(run("moonstate check a.sav --game near --stale-tasks drop --strict") == 1);
  BOOST_TEST(run("moonstate check a.sav --game new --stale-tasks drop --format json > refused.json") == 1);
  BOOST_TEST(run("moonstate check a.sav none.sav --game near --stale-tasks drop --format json > both.json") ==
             2);
  BOOST_TEST(output_of("jq -c '.files[] | [.loads, (.problems[] | .code, .path)]' refused.json both.json") ==
             "[false,\"function_gone\",\"main.on_done[1]\"]\n[true,\"task_stale\",\"main.<tasks>[1]\"]"
             "\n[false,\"not_found\",\"\"]\n");
  output_of(
      "/usr/bin/python3 -W ignore -m jsonschema -i refused.json -i both.json schemas/check.schema.json");
}

BOOST_AUTO_TEST_CASE(update_spares_a_golden_file_that_matches) {
  const std::string update = "moonstate run game --ticks 0 --expect golden.json --update ";
  write("game/main.lua", "x = 1.5");
  output_of(update);
  write("game/main.lua", "x = 1.75");
  BOOST_TEST(output_of(update + "--tolerance 0.5; jq .states[0].globals.x golden.json") == "1.5\n");
  BOOST_TEST(output_of(update + "; jq .states[0].globals.x golden.json") == "1.75\n");
}

BOOST_AUTO_TEST_CASE(numbers_with_leading_zeros_are_decimal) {
  write("game/main.lua", "function update() print(math.random(1 << 40)) end");
  BOOST_TEST(
      output_of("moonstate run game --seed -010 --ticks 010 --max-nesting 039 --max-instructions 099") ==
      output_of("moonstate run game --seed -10 --ticks 10"));
}

BOOST_AUTO_TEST_CASE(show_serves_git_as_a_textconv) {
  BOOST_TEST(contains(output_of("git init -q; echo '*.sav diff=moonstate' > .gitattributes; git config "
                                "diff.moonstate.textconv 'moonstate show'\n"
                                "moonstate run" +
                                demo + "--ticks 1 --save a.sav; git add a.sav; moonstate run" + demo +
                                "--ticks 9 --save a.sav; git diff a.sav"),
                      "+town.<shared>.gold = 2"));
}

BOOST_AUTO_TEST_CASE(watch_reloads_a_running_game) {
  write("live/main.lua", "function update() print('old') end");
  write("new.lua", "function update() print('new') require('@moonstate/game').pop() end");
  BOOST_TEST(output_of("moonstate run live --watch --ticks 3000 | { read -r line; echo $line; mv new.lua "
                       "live/main.lua; tail -1; }") == "old\nnew\n");
}

BOOST_AUTO_TEST_CASE(the_debugger_goes_back_from_an_error) {
  write("bug/main.lua", R"(local game = require '@moonstate/game'
    hp = 5 function enter() local patience = 3 game.wait_for('never', 99) end
    function hit(damage, _, note) hp, last = hp - damage, note end
    function update() hp = hp - 1 assert(hp >= 0, 'dead') end)");
  write("script",
        "step 50\nwhen hp < 3\nback 5\nprint hp\ntasks\nemit hit -10, nil, 'potion'\nstep 3\ndiff 1\nrecord "
        "in.jsonl\nsave a.sav\nset main.hp = 1\nstep\nprint main.hp\n");
  output_of(
      "moonstate debug bug < script; moonstate run bug --input in.jsonl --ticks 4 --save b.sav; cmp a.sav "
      "b.sav");
  for (const char* part : {"error at tick 6: main.lua:4: dead", "first true at tick 3\ntick 1\n4\n",
                           "main.lua:2 in enter\n    patience = 3", "main.hp: 4 -> 11", "tick 5\n0\n"})
    BOOST_TEST(contains(out, part));
  BOOST_TEST(run("echo stpe | moonstate debug bug") == 2);
}

BOOST_AUTO_TEST_CASE(the_timeline_keeps_a_games_text_as_text) {
  write("sly/main.lua", R"(function update(tick) n, s = tick * 2, '</script><img src=x>' end)");
  output_of("printf 'step 3\\ntimeline t.html main.n main.s\\n' | moonstate debug sly");
  BOOST_TEST(moonstate::read_file(path() / "t.html").find("<img") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(the_example_engine_saves_rewinds_and_loads) {
  output_of("printf 'ddd\\nk\\nuu\\nsave two\\nmenu\\nl\\nquit\\n' | moonstate_engine");
  for (const char* part : {"*clink*", "quick: turn 3, {\"coins\":1}", "two: turn 1, {\"coins\":0}"})
    BOOST_TEST(contains(out, part));
  BOOST_TEST(out.ends_with("Coins: 1. Pick up the $, and mind the rat.\nturn 3> "));
}

BOOST_AUTO_TEST_SUITE_END()
