#include "merge/reshaping.hpp"

#include <algorithm>

#include "graph/content.hpp"

namespace moonstate::detail {
namespace {

constexpr std::size_t most_tables_with_leaves = 16;

}  // namespace

std::vector<Leaf> leaves_of(const LiteralValue& table) {
  std::vector<Leaf> leaves;
  std::vector<const LiteralValue*> tables = {&table};
  for (std::size_t next = 0; next < std::min(tables.size(), most_tables_with_leaves); ++next) {
    for (std::size_t at = 0; at < tables[next]->keys.size(); ++at) {
      const auto* key = std::get_if<std::string>(&tables[next]->keys[at]);
      const LiteralValue& value = tables[next]->values[at];
      if (!value.scalar) {
        tables.push_back(&value);
      } else if (key != nullptr) {
        leaves.push_back({*key, *value.scalar});
      }
    }
  }
  return leaves;
}

std::vector<Leaf> leaves_of(const Graph& graph, Datum table) {
  std::vector<Leaf> leaves;
  std::vector<Datum> tables = {table};
  for (std::size_t next = 0; next < std::min(tables.size(), most_tables_with_leaves); ++next) {
    if (!is_table(graph, tables[next])) continue;
    for (const auto [key, value] : graph.fields(tables[next].node())) {
      if (!key.is(Kind::string)) continue;
      if (std::optional<Literal> scalar = literal_of(graph, value)) {
        leaves.push_back({std::string(graph.text(key)), std::move(*scalar)});
      } else {
        tables.push_back(value);
      }
    }
  }
  return leaves;
}

bool have_one_type(const Literal& a, const Literal& b) {
  const auto is_numeric = [](const Literal& own) {
    return std::holds_alternative<double>(own) || std::holds_alternative<std::int64_t>(own);
  };
  return a.index() == b.index() || (is_numeric(a) && is_numeric(b));
}

bool may_stand_for(std::span<const Leaf> leaves, const Literal& scalar, const Usage::Names* written) {
  return std::ranges::any_of(leaves, [&](const Leaf& leaf) {
    return have_one_type(leaf.value, scalar) && leaf.value != scalar &&
           (written == nullptr || written->contains(leaf.key));
  });
}

}  // namespace moonstate::detail
