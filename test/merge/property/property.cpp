#include "trial.hpp"

// MOONSTATE_CASES=n runs the seeds 1 to n. MOONSTATE_SEED=n runs one, and prints all of it.
namespace moonstate::test::property {

inline std::int64_t setting(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text == nullptr ? otherwise : std::stoll(text);
}

inline void print_in_full(const Revision& revision, const LoadReport& report) {
  for (const auto& [path, text] : program_of(revision.old)) fmt::print("---- old {}\n{}", path, text);
  for (const auto& [path, text] : program_of(revision.patched)) fmt::print("---- new {}\n{}", path, text);
  for (const Variable& it : revision.model.variables) fmt::print("{} was {}; ", it.label, it.name);
  fmt::print("\n---- report\n{}\n----\n", fmt::join(report.lines(), "\n"));
}

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(a_random_game_with_no_patch_loads_as_it_was_saved) {
  const std::int64_t cases = setting("MOONSTATE_SEED", 0) != 0 ? 0 : setting("MOONSTATE_CASES", 200) / 10;
  for (std::int64_t seed = 1; seed <= cases; ++seed) {
    const Trial trial{seed, false};
    const Outcome outcome = trial.judge();
    BOOST_TEST(outcome.verdict == "right", "seed " << seed << " " << trial.summary() << " " << outcome.cause);
  }
}

BOOST_AUTO_TEST_CASE(no_load_of_a_randomly_patched_game_is_wrong) {
  const std::int64_t only_seed = setting("MOONSTATE_SEED", 0);
  const std::int64_t cases = only_seed != 0 ? 1 : setting("MOONSTATE_CASES", 200);
  std::map<std::string, std::int64_t> counts;
  for (std::int64_t i = 1; i <= cases; ++i) {
    const Trial trial{only_seed != 0 ? only_seed : i, true};
    const auto [verdict, cause, report] = trial.judge();
    if (only_seed != 0) print_in_full(trial.revision, report);
    if (++counts[verdict] > 20 || (verdict == "right" && only_seed == 0)) continue;
    const std::size_t length = only_seed != 0 ? cause.size() : cause.find('\n');
    fmt::print("{} {} {} {}\n", verdict, trial.seed, trial.summary(), cause.substr(0, length));
  }
  fmt::print("{} loads: {} right, {} kept, {} refused, {} wrong\n", cases, counts["right"], counts["kept"],
             counts["refused"], counts["wrong"]);
  BOOST_TEST(counts["wrong"] == 0);
  BOOST_TEST(counts["refused"] * 100 <= cases * 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace moonstate::test::property
