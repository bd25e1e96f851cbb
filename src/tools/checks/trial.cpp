#include "tools/checks/trial.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "graph/path.hpp"
#include "tools/recording/line.hpp"

namespace moonstate::detail {

std::optional<Divergence> compare_output(const std::vector<std::string>& expected,
                                         const std::vector<std::string>& got, std::string_view first,
                                         std::string_view second) {
  const auto [ours, theirs] = std::ranges::mismatch(expected, got, is_same_print);
  if (ours == expected.end() && theirs == got.end()) return std::nullopt;
  return Divergence{
      0,
      fmt::format("{} printed {}, and {} {}", first, ours == expected.end() ? "nothing" : spell_string(*ours),
                  second, theirs == got.end() ? "nothing" : spell_string(*theirs)),
      {}};
}

std::optional<Divergence> compare_states(const Snapshot& expected, const Snapshot& got,
                                         std::string_view when) {
  std::vector<Change> changes = diff(expected, got);
  if (changes.empty() && expected.to_bytes() == got.to_bytes()) return std::nullopt;
  std::string first =
      changes.empty() ? order_note(expected, got) + "\n" : render(std::span(changes).first(1));
  if (first == "\n") first = "the same values are stored in another way\n";
  first.pop_back();
  return Divergence{0, fmt::format("{}, {}", when, first), std::move(changes)};
}

}  // namespace moonstate::detail
