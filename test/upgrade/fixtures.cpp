#include <random>

#include "graph/datum.hpp"
#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

std::string format_1(const std::string& path) { return in_project("fixtures/format-1/" + path); }

std::string format_2(const std::string& path) { return in_project("fixtures/format-2/" + path); }

std::string format_3(const std::string& path) { return in_project("fixtures/format-3/" + path); }

/// What a game prints in the ticks after it has loaded that save whole.
std::string after_loading(const std::string& game, const std::string& save, int ticks = 5) {
  Play play(Source::folder(game));
  BOOST_TEST(play.game.restore(Snapshot::read(save)).problems.empty());
  std::string printed = play.ticks(ticks);
  std::ranges::replace(printed, '|', '\n');
  return printed;
}

void expect_saves_of_the_ferry_to_load(std::string (*fixture)(const std::string&)) {
  for (const char* file : {"tick-3.sav", "tick-3.json"}) {
    BOOST_TEST(after_loading(format_2("game"), fixture(file)) == read_file(format_2("after-tick-3.txt")));
    BOOST_TEST(after_loading(format_2("patched-game"), fixture(file)) ==
               read_file(format_2("after-patch.txt")));
  }
  BOOST_TEST(after_loading(format_2("program"), fixture("program.json")) ==
             "4\t16\n5\t32\n6\t64\n7\t128\n8\t256\n");
}

void gather_values(nlohmann::json& root, std::vector<nlohmann::json*>& values) {
  values = {&root};
  for (std::size_t next = 0; next < values.size(); ++next) {
    for (auto part = values[next]->begin(); values[next]->is_structured() && part != values[next]->end();
         ++part)
      values.push_back(&*part);
  }
}

void tamper(const std::string& game, const std::string& save, int rounds, const char* part = "states") {
  const auto original = nlohmann::json::parse(save);
  std::mt19937 random(1);  // NOLINT(cert-msc*)
  int refused = 0;
  for (int round = 0; round < rounds; ++round) {
    nlohmann::json document = original;
    std::vector<nlohmann::json*> values;
    gather_values(document[part], values);
    nlohmann::json& victim = *values[random() % values.size()];
    const nlohmann::json other = *values[random() % values.size()];
    victim = victim.is_number_integer() && random() % 2 == 0
                 ? nlohmann::json(victim.get<int>() + static_cast<int>(random() % 9) - 4)
                 : other;
    Play play(Source::folder(game), {.limits = {.lua_bytes = 1 << 24, .instructions = 100000},
                                     .on_error = [](const ScriptError&) {},
                                     .missing = static_cast<Missing>(round % 2)});
    refused += error_of([&] { play.load(document.dump()); }).empty() ? 0 : 1;
    error_of([&] { play.ticks(6), play.bytes(); });
  }
  BOOST_TEST((refused > rounds / 20 && refused < rounds), part << ": " << refused);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(upgrade_tests)

BOOST_AUTO_TEST_CASE(the_saves_of_format_1_load_for_good) {
  for (const char* file : {"tick-3.sav", "tick-3.json"}) {
    nlohmann::json host;
    Play play(Source::folder(format_1("game")),
              {.load_host = [&](const nlohmann::json& data) { host = data; }});
    BOOST_TEST(play.game.restore(Snapshot::read(format_1(file))).lines().empty());
    BOOST_TEST(host.dump() == R"({"list":[],"none":null,"seed":18446744073709551615})");
    std::string printed = play.ticks(9);
    std::ranges::replace(printed, '|', '\n');
    BOOST_TEST(printed == read_file(format_1("after-tick-3.txt")));
  }
  const std::string text = read_file(format_1("tick-3.json"));
  for (const std::string_view tag :
       std::span(detail::tag_names).first(static_cast<std::size_t>(detail::Tag::functions)))
    BOOST_TEST(contains(text, '"' + std::string(tag) + '"'));
  for (const char* tag : {"$id", "$ref", "$at", "$items", "$pairs", "$int", "$float", "$bytes", "\"deep\"",
                          "\"floats\"", "\"order\""})
    BOOST_TEST(contains(text, tag));
  promised(Source::folder(format_1("game")), 8);
}

BOOST_AUTO_TEST_CASE(the_hashes_of_format_1_see_through_a_patch_for_good) {
  Play play(Source::folder(format_1("patched-game")));
  BOOST_TEST(play.game.restore(Snapshot::read(format_1("before-patch.json"))).lines().empty());
  BOOST_TEST(play.ticks(1) == "true\t12\t5\ttrue\tthe end|nil\ttrue\tnil\t4|");
}

BOOST_AUTO_TEST_CASE(the_saves_of_format_2_load_for_good_and_through_a_patch) {
  expect_saves_of_the_ferry_to_load(format_2);
  for (const char* member :
       {"\"outline\"", "\"waits\"", "\"late\"", "\"untouched\"", "\"$functions\"", "\"loan\""})
    BOOST_TEST(contains(read_file(format_2("tick-3.json")), member));
  promised(Source::folder(format_2("game")), 8);
}

BOOST_AUTO_TEST_CASE(the_saves_of_format_3_load_for_good_and_through_a_patch) {
  expect_saves_of_the_ferry_to_load(format_3);
  BOOST_TEST(after_loading(format_1("game"), format_3("every-value.sav"), 9) ==
             read_file(format_1("after-tick-3.txt")));
  BOOST_TEST(after_loading(format_3("modded"), format_3("mod-off.sav"), 2) == "6\n50\t3\t2\tnil\t9\tpuff\n");
  const auto document = nlohmann::json::parse(Snapshot::read(format_3("mod-off.sav")).to_text());
  BOOST_TEST((document["states"][0].contains("lent") && document["states"][1].contains("borrowed")));
}

BOOST_AUTO_TEST_CASE(a_tampered_save_is_refused_or_plays_without_a_crash) {
  tamper(format_1("game"), read_file(format_1("tick-3.json")), rounds_here(600));
  tamper(format_1("patched-game"), read_file(format_1("before-patch.json")), rounds_here(200));
}

BOOST_AUTO_TEST_CASE(a_task_carries_on_through_a_patch_and_its_tampered_save_never_crashes) {
  Play before(Source::folder(in_project("fixtures/patched/before")));
  before.ticks(1);
  const std::string save = before.game.snapshot().to_text();
  Play after(Source::folder(in_project("fixtures/patched/after")));
  BOOST_TEST(after.load(save).problems.empty());
  BOOST_TEST(after.ticks(4) ==
             "1\tright\t2\t11\t7\textra|2\tleft\t3\t21\t6\textra|2\tright\t4\t31\t5\textra|a cock "
             "crows\t6|over\trat|");
  for (const char* part : {"states", "outline", "baselines", "sources"})
    tamper(in_project("fixtures/patched/after"), save, rounds_here(200), part);
}

BOOST_AUTO_TEST_CASE(forged_frames_are_refused) {
  const std::string script = "function enter() for i = 1, 3 do local t = {i, game.wait()} end end";
  const auto original = nlohmann::json::parse(Play(script).game.snapshot().to_text());
  for (const auto& [where, value, cause] : std::vector<std::tuple<std::string, nlohmann::json, std::string>>{
           {"/at", 0, "no place where its function can wait"},
           {"/at", 1 << 30, "no place"},
           {"/registers/0", "text", "numeric `for`"},
           {"/registers/1", 1.5, "numeric `for`"},
           {"/registers/4", 7, "constructor"},
           {"/registers/3", {{"$cell", 1}}, "no closure could have"},
           {"/registers", {1}, "number of registers"},
           {"/varargs", {1}, "varargs"}}) {
    nlohmann::json document = original;
    document[nlohmann::json::json_pointer("/states/0/$tasks/0/thread/$frames/0" + where)] = value;
    BOOST_TEST(contains(error_of([&] { Play(script).load(document.dump()); }), cause));
  }
  nlohmann::json disguised = original;
  disguised["states"][0]["$tasks"][0]["thread"]["$name"] = "math.floor";
  BOOST_TEST(
      contains(error_of([&] { Play(script).load(disguised.dump()); }), "both a `$name` and a `$thread`"));
}

BOOST_AUTO_TEST_CASE(an_older_save_opens_where_boot_ran_a_file_twice_or_loaded_its_text) {
  for (const auto& [name, printed] : {std::pair("twice", "2\t3\t4|3\t5\t6|"), {"loaded", "7|7|"}}) {
    const std::string folder = in_project("fixtures/format-1-boots/") + name;
    Play play(Source::folder(folder));
    BOOST_TEST(play.game.restore(Snapshot::read(folder + ".json")).problems.empty());
    const std::string first = play.ticks(1);
    play.load(play.bytes());
    BOOST_TEST(first + play.ticks(1) == printed);
  }
}

BOOST_AUTO_TEST_SUITE_END()
