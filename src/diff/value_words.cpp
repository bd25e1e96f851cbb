#include "diff/value_words.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "graph/content.hpp"
#include "graph/packed_numbers.hpp"
#include "graph/path.hpp"
#include "json/host_json.hpp"

namespace moonstate::detail {

std::string words_for_side(const Graph& graph, Datum value, std::size_t from) {
  constexpr std::size_t longest = 200;
  constexpr std::size_t lead = 40;
  value = inside_cell(graph, value);
  if (!value.is(Kind::string) || value.size() <= longest) return describe(graph, value);
  const std::string_view text = graph.text(value);
  const auto start_of_character = [&](std::size_t at) {
    for (int back = 0; back < 3 && at > 0 && at < text.size() && (text[at] & 0xc0) == 0x80; ++back) --at;
    return std::min(at, text.size());
  };
  const std::size_t start = from < longest - lead ? 0 : start_of_character(from - lead);
  const std::size_t end = start_of_character(start + longest);
  return fmt::format("{}{}{} ({} bytes)", start == 0 ? "" : fmt::format("({} bytes) ...", start),
                     spell_string(text.substr(start, end - start)), end == text.size() ? "" : "...",
                     text.size());
}

std::size_t first_difference(const Graph& left, Datum a, const Graph& right, Datum b) {
  a = inside_cell(left, a);
  b = inside_cell(right, b);
  if (!a.is(Kind::string) || !b.is(Kind::string)) return 0;
  const std::string_view ours = left.text(a);
  const std::string_view theirs = right.text(b);
  return static_cast<std::size_t>(std::ranges::mismatch(ours, theirs).in1 - ours.begin());
}

std::optional<std::vector<double>> numbers_in_fastlist(const Graph& graph, NodeId id) {
  const Datum type = graph.get(Datum::of_node(id), Tag::type);
  if (!type.is(Kind::string) || graph.text(type) != "FastList") return std::nullopt;
  try {
    return unpack_numbers(to_json(graph, graph.get(Datum::of_node(id), Tag::data)));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace moonstate::detail
