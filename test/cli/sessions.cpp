#include "cli/shell.hpp"

using namespace support;

namespace {

/// Sends requests, and returns what comes back as lines of JSON.
std::vector<nlohmann::json> talk_to_adapter(Shell& shell, const std::vector<std::string>& requests) {
  std::string input;
  for (const std::string& request : requests)
    input += fmt::format("Content-Length: {}\r\n\r\n{}", request.size(), request);
  shell.write("requests", input);
  // An editor waits for its answers before it leaves.
  std::string out = shell.output_of(
      "(cat requests; until grep -qs last answers; do sleep 0.05; done) | moonstate dap > answers; cat "
      "answers");
  std::vector<nlohmann::json> messages;
  for (std::size_t at = 0; (at = out.find("\r\n\r\n", at)) != std::string::npos;) {
    at += 4;
    messages.push_back(nlohmann::json::parse(out.substr(at, out.find("Content-Length", at) - at)));
  }
  return messages;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(cli_tests, Shell)

BOOST_AUTO_TEST_CASE(a_bug_report_opens_in_run_and_in_the_debugger) {
  write("bug/main.lua",
        "function hit(n)\n  hp = (hp or 5) - n * math.random(9)\n  assert(hp > 0, 'dead')\nend");
  output_of(R"(printf 'step 3\nemit hit 7\nstep 2\nrecord bug.jsonl\n' | moonstate debug bug --seed 4
    split -l 1 bug.jsonl line-; /usr/bin/python3 -W ignore -m jsonschema $(printf -- '-i %s ' line-*) schemas/input.schema.json)");
  BOOST_TEST(run("moonstate run bug --replay bug.jsonl") == 2);
  BOOST_TEST((contains(err, "main.lua:3: dead") && err.find("trail") == std::string::npos));
  BOOST_TEST(contains(output_of("echo 'print n' | moonstate debug bug --replay bug.jsonl"),
                      "tick 4, main.lua:3\n    assert(hp > 0, 'dead')\nerror: main.lua:3: dead\n7\n"));
  BOOST_TEST(run("sed -i 's/hp > 0/true/' bug/main.lua; moonstate run bug --replay bug.jsonl") == 1);
  BOOST_TEST(contains(err, "leaves its trail at tick 4"));
  BOOST_TEST(run("moonstate run examples/demo --replay bug.jsonl") == 2);
  BOOST_TEST(contains(err, "bug.jsonl:1: it is a recording of another game"));
}

BOOST_AUTO_TEST_CASE(the_command_of_a_finding_repeats_it) {
  write("the old/main.lua", "function enter() kind = 1 end function update(tick) end");
  write("new/main.lua",
        "function enter() kind = 'a' end function update(tick) if tick == 4 then kind:upper() end end");
  BOOST_TEST(run("moonstate verify 'the old' --patched new --ticks 5 --format json > found.json") == 1);
  BOOST_TEST(run("jq -r '.problems[0].command' found.json | bash") == 2);
  BOOST_TEST(contains(err, "attempt to index a number"));
  output_of(
      "moonstate verify new --rollback 2 --ticks 5 --format json > ok.json; /usr/bin/python3 -W ignore -m "
      "jsonschema -i ok.json -i found.json schemas/verify.schema.json");
}

BOOST_AUTO_TEST_CASE(a_fix_plays_from_any_tick_once_it_is_reloaded) {
  write("game/main.lua", "hp = 10 function update() hp = hp - 300 end");
  const std::string seen = output_of(
      "(printf 'step 3\\nsave ready.sav\\n'; until [ -e ready.sav ]; do sleep 0.05; done; sed -i s/300/3/ "
      "game/main.lua; printf 'reload\\ngoto 0\\ncontinue 2\\nprint hp\\n') | moonstate debug game");
  BOOST_TEST(seen.ends_with("tick 2\n4\n"));
}

BOOST_AUTO_TEST_CASE(the_adapter_answers_a_bad_request_with_an_error_and_goes_on) {
  const auto request = [](const char* command, const char* arguments) {
    return fmt::format(R"({{"seq": 1, "type": "request", "command": "{}", "arguments": {}}})", command,
                       arguments);
  };
  std::string outcomes;
  for (const nlohmann::json& message :
       talk_to_adapter(*this, {"{", "[]", request("next", "{}"), request("launch", R"({"game": 3})"),
                               request("launch", R"({"game": "nowhere"})"),
                               request("launch", R"({"game": "examples/demo", "stopOnEntry": true})"),
                               request("setBreakpoints", "7"), request("configurationDone", "{}"),
                               request("stackTrace", R"({"threadId": 9})"),
                               request("variables", R"({"variablesReference": -1})"),
                               request("evaluate", R"({"expression": "nobody"})"),
                               request("stackTrace", R"({"threadId": 1})"), request("last", "{}")}))
    outcomes += message["type"] == "event"   ? message["event"].get<std::string>() + " "
                : message["success"] == true ? "ok "
                                             : "no ";
  BOOST_TEST(outcomes == "no no no no no ok initialized no ok stopped no no no ok no ");
}

BOOST_AUTO_TEST_SUITE_END()
