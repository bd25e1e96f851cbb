#include <moonstate/moonstate.hpp>
#include <sstream>

#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

std::string report_between(const std::string& before, const std::string& after,
                           const DiffOptions& options = {}) {
  return render(diff(Play(before).game.snapshot(), Play(after).game.snapshot(), options));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(diff_tests)

BOOST_AUTO_TEST_CASE(long_strings_show_the_part_that_differs) {
  const std::string report = report_between("s = ('é'):rep(400) .. 'calm' .. ('x'):rep(400)",
                                            "s = ('é'):rep(400) .. 'storm' .. ('x'):rep(400)");
  BOOST_TEST(contains(report, "main.s: (760 bytes) ...\"éé"));
  BOOST_TEST(contains(report, "écalmx"));
  BOOST_TEST(contains(report, "éstormx"));
}

BOOST_AUTO_TEST_CASE(an_ignored_field_has_no_say_in_aligning_a_list) {
  const auto puffs = [](const char* field, int first, int size) {
    return fmt::format(
        "puffs = {{}} for i = 0, 2 do puffs[i + 1] = {{ size = i == 2 and {2} or 5, {0} = {1} + i, at = {{ "
        "{0} = {1} + i }} }} end",
        field, first, size);
  };
  for (const char* field : {"born", "id"}) {
    const DiffOptions options{{std::string("**.") + field}};
    BOOST_TEST(report_between(puffs(field, 1, 5), puffs(field, 2, 5), options) == "");
    BOOST_TEST(report_between(puffs(field, 1, 5), puffs(field, 2, 6), options) ==
               "main.puffs[3].size: 5 -> 6\n");
  }
}

BOOST_AUTO_TEST_CASE(a_fastlist_is_compared_number_by_number) {
  const auto waves = [](const char* numbers) {
    return fmt::format("function enter() waves = require('@moonstate/fastlist').from {{ {} }} end", numbers);
  };
  BOOST_TEST(report_between(waves("0.5, 1"), waves("0.500000001, 1"), {.tolerance = 1e-6}) == "");
  BOOST_TEST(report_between(waves("0.5, 1"), waves("0.75, 1, 2"), {.tolerance = 1e-6}) ==
             "main.waves[1]: 0.5 -> 0.75\nmain.waves[3]: added 2.0\n");
  BOOST_TEST(report_between(waves("0.5, 1"), waves("0.75, 1"), {{"main.waves[1]"}}) == "");
}

BOOST_AUTO_TEST_CASE(markdown_keeps_a_games_text_in_code_spans) {
  const std::vector<Change> changes = {{Change::Kind::changed, "a|b", "www.example.com", "``x\\|\n"}};
  BOOST_TEST(contains(render(changes, {.format = RenderOptions::Format::markdown}),
                      "| `a\\|b` | changed | `www.example.com` | ``` ``x\\\\x7c\\n ``` |\n"));
}

BOOST_AUTO_TEST_CASE(no_text_of_a_save_comes_out_as_a_control_character) {
  const std::string script =
      "local n = 0 function enter() n = 1 local own = 2 f = function() return own + n end game.wait() end";
  const Snapshot plain = Play(script).game.snapshot();
  const std::string text = plain.to_text();
  int tried = 0;
  // The end of each string and each key in turn.
  for (std::size_t end = 0, count = 0; (end = text.find('"', end + 1)) != std::string::npos;) {
    if (++count % 2 != 0) continue;
    std::ostringstream out;
    const std::string refusal = error_of([&] {
      const Snapshot odd = Snapshot::from_bytes(std::string(text).insert(end, "\\u001b[2J\\u009b"));
      show(out, odd);
      out << render(diff(plain, odd));
      for (const std::string& line : Play(script).game.restore(odd).lines()) out << line;
    });
    const std::string said = out.str() + refusal;
    BOOST_TEST((said.find('\x1b') == std::string::npos && said.find("\xc2\x9b") == std::string::npos), said);
    ++tried;
  }
  BOOST_TEST(tried > 50);
}

BOOST_AUTO_TEST_SUITE_END()
