// Runs fixtures/acceptance, whose README describes the kinds of case.
#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

namespace fs = std::filesystem;

/// One run of a case's game, with its input.
class Session {
 public:
  Session(const fs::path& game, const nlohmann::json& spec) : play_(Source::folder(game), options_of(spec)) {
    if (fs::exists(game / "input.jsonl")) input_ = Recording::parse(read_file(game / "input.jsonl"));
  }

  /// Returns the report.
  std::string load(const std::string& save) {
    std::string report;
    for (const std::string& line : play_.load(save).lines()) report += line + "\n";
    return report;
  }
  /// Returns what has been printed since the last time.
  std::string ticks(int count) {
    std::string printed = play_.ticks(0);
    for (int tick = 0; tick < count; ++tick) {
      input_.feed(play_.game);
      printed += play_.ticks(1);
    }
    return printed;
  }
  std::string save() { return play_.bytes(); }

 private:
  static Options options_of(const nlohmann::json& spec) {
    const auto flags = spec.value("flags", std::vector<std::string>());
    Options options;
    if (std::ranges::count(flags, "drop") != 0) options.stale_tasks = StaleTasks::drop;
    if (std::ranges::count(flags, "restart") != 0) options.stale_tasks = StaleTasks::restart;
    if (std::ranges::count(flags, "keep") != 0) options.missing = Missing::keep;
    return options;
  }

  Play play_;
  Recording input_;
};

void expect_output(std::string printed, const fs::path& folder) {
  std::string expected = read_file(folder / "expected.txt");
  for (std::string* text : {&printed, &expected}) std::ranges::replace(*text, '\n', '|');
  BOOST_TEST(printed == expected);
}

void expect_words(const std::string& text, const nlohmann::json& spec) {
  for (const std::string& word : spec.value("stderr", std::vector<std::string>()))
    BOOST_TEST(contains(text, word));
}

void run_twin(const fs::path& folder, const nlohmann::json& spec) {
  const fs::path game = folder / "game";
  const int ticks = spec["ticks"];
  Session straight(game, spec);
  std::vector<std::string> printed;
  std::vector<std::string> saves;
  for (int tick = 0; tick <= ticks; ++tick) {
    printed.push_back(straight.ticks(tick == 0 ? 0 : 1));
    const std::string refusal = error_of([&, &save = saves.emplace_back()] { save = straight.save(); });
    if (!refusal.empty()) BOOST_TEST(contains(refusal, spec.value("may_refuse", "no refusal")));
  }
  const std::string whole = std::accumulate(printed.begin(), printed.end(), std::string());
  if (fs::exists(folder / "expected.txt")) expect_output(whole, folder);
  for (int k = 0; k <= ticks; ++k) {
    const std::string& save = saves[static_cast<std::size_t>(k)];
    if (save.empty()) continue;
    Session twin(game, spec);
    twin.load(save);
    BOOST_TEST((twin.save() == save), "right after a load at tick " << k);
    const std::string before = std::accumulate(printed.begin(), printed.begin() + k + 1, std::string());
    BOOST_TEST(before + twin.ticks(ticks - k) == whole, "saved at tick " << k);
    BOOST_TEST((twin.save() == saves.back()), "saved at tick " << k);
  }
}

void run_patch(const fs::path& folder, const nlohmann::json& spec) {
  Session before(folder / "before", spec);
  before.ticks(spec["save_at"]);
  const std::string save = before.save();
  Session after(folder / "after", spec);
  if (spec.value("exit", 0) != 0) {
    const std::string refusal = error_of([&] { after.load(save); });
    BOOST_TEST(!refusal.empty());
    return expect_words(refusal, spec);
  }
  expect_words(after.load(save), spec);
  const std::string on_load = after.ticks(0);
  Session again(folder / "after", spec);
  again.load(after.save());
  expect_output(on_load + after.ticks(spec["ticks"]), folder);
  expect_output(on_load + again.ticks(spec["ticks"]), folder);
}

/// With a save that a release wrote. The report of an older format says less, so only the outcome counts.
void run_patch_of_release(const fs::path& folder, const nlohmann::json& spec, const char* format) {
  const fs::path save = fs::path(in_project("fixtures")) / format / "before-patches" /
                        folder.parent_path().filename() / folder.filename().concat(".sav");
  if (!fs::exists(save)) return;
  Session after(folder / "after", spec);
  const std::string refusal = error_of([&] { after.load(read_file(save)); });
  BOOST_TEST(refusal.empty() == (spec.value("exit", 0) == 0), refusal);
  if (refusal.empty()) expect_output(after.ticks(spec["ticks"]), folder);
}

void run_case(const fs::path& folder) {
  const auto spec = nlohmann::json::parse(read_file(folder / "case.json"));
  if (spec["kind"] == "twin") return run_twin(folder, spec);
  if (spec["kind"] == "patch") {
    for (const char* format : {"format-2", "format-3"}) run_patch_of_release(folder, spec, format);
    return run_patch(folder, spec);
  }
  Session session(folder / "game", spec);
  if (spec["kind"] == "straight") return expect_output(session.ticks(spec["ticks"]), folder);
  BOOST_TEST_REQUIRE(spec["kind"] == "refuse");
  expect_words(error_of([&] { session.ticks(spec["ticks"]), session.save(); }), spec);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(acceptance_tests)

BOOST_AUTO_TEST_CASE(each_case_holds) {
  int cases = 0;
  for (const auto& entry : fs::recursive_directory_iterator(in_project("fixtures/acceptance"))) {
    if (entry.path().filename() != "case.json") continue;
    ++cases;
    BOOST_TEST_CONTEXT(entry.path().parent_path()) {
      BOOST_TEST(error_of([&] { run_case(entry.path().parent_path()); }) == "");
    }
  }
  BOOST_TEST(cases >= 80);
}

BOOST_AUTO_TEST_SUITE_END()
