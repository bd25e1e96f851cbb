#include "merge/literal_values.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "document/keys.hpp"
#include "graph/content.hpp"

// The recursion here follows constructors in the source, whose depth the parser bounds.
namespace moonstate::detail {
namespace {

Datum add_scalar(Graph& graph, const Literal& literal) {
  if (const auto* text = std::get_if<std::string>(&literal)) return graph.intern(*text);
  if (const auto* real = std::get_if<double>(&literal)) return Datum::of_number(*real);
  if (const auto* truth = std::get_if<bool>(&literal)) return Datum::of_boolean(*truth);
  return Datum::of_integer(std::get<std::int64_t>(literal));
}

}  // namespace

std::optional<Literal> literal_of(const Graph& graph, Datum value) {
  switch (value.kind()) {
    case Kind::boolean: return value.boolean();
    case Kind::integer: return value.integer();
    case Kind::number: return value.number();
    case Kind::string: return std::string(graph.text(value));
    default: return std::nullopt;
  }
}

Datum LiteralReader::variable(FileSyntax::Role role, std::string_view name) const {
  const NodeId holder = state_.root(role == FileSyntax::global ? std::string(root::globals)
                                                               : fmt::format("{}:{}", path_, name));
  if (holder == no_node || (role != FileSyntax::global && role != FileSyntax::file_local)) return {};
  return role == FileSyntax::global ? state_.graph.get(Datum::of_node(holder), name)
                                    : inside_cell(state_.graph, Datum::of_node(holder));
}

/// For names with dots between, none of which a function assigns.
std::optional<Literal> LiteralReader::constant_at(std::size_t first, std::size_t end) const {
  Datum value;
  for (std::size_t at = first; at < end; at += 2) {
    const std::string_view name = syntax_.tokens[at].text;
    if (syntax_.tokens[at].kind != Token::Kind::name || usage_.played_names.contains(name) ||
        (at + 1 < end && !syntax_.tokens[at + 1].is(".")))
      return std::nullopt;
    value = at == first ? variable(syntax_.places[at].role, name) : state_.graph.get(value, name);
  }
  return literal_of(state_.graph, value);
}

std::optional<Literal> LiteralReader::read_scalar(FileSyntax::Span span) const {
  if (std::optional<Literal> constant = constant_at(span.first, span.end)) return constant;
  Constants constants;
  for (std::size_t at = span.first; at < span.end; ++at) {
    if (syntax_.tokens[at].kind != Token::Kind::name) continue;
    if (const std::optional<Literal> constant = constant_at(at, at + 1))
      constants[syntax_.tokens[at].text] = *constant;
  }
  return evaluate(syntax_, span, constants);
}

bool LiteralReader::read_field(FileSyntax::Span field, std::int64_t& items, LiteralValue& table) const {
  const std::vector<Token>& tokens = syntax_.tokens;
  std::optional<Literal> key;
  if (tokens[field.first].kind == Token::Kind::name && tokens[field.first + 1].is("=")) {
    key = std::string(tokens[field.first].text);
    field.first += 2;
  } else if (tokens[field.first].is("[")) {
    if (!tokens[field.first + 2].is("]")) return false;
    key = read_scalar({field.first + 1, field.first + 2});
    field.first += 4;
  } else {
    key = ++items;
  }
  std::optional<LiteralValue> value =
      key && !std::holds_alternative<double>(*key) ? read(field) : std::nullopt;
  if (!value) return false;
  table.keys.push_back(*key);
  table.values.push_back(std::move(*value));
  return true;
}

std::optional<LiteralValue> LiteralReader::read(FileSyntax::Span span) const {
  if (span.first >= span.end) return std::nullopt;
  LiteralValue value;
  if (!syntax_.tokens[span.first].is("{"))
    return (value.scalar = read_scalar(span)) ? std::optional(value) : std::nullopt;
  if (syntax_.places[span.first].end != span.end - 1) return std::nullopt;
  std::int64_t items = 0;
  for (std::size_t first = span.first + 1, at = first; first < span.end - 1;
       at = std::max(at, syntax_.places[at].end) + 1) {
    if (at < span.end - 1 && syntax_.places[at].function != FileSyntax::no_function) continue;
    if (!read_field({first, at}, items, value)) return std::nullopt;
    first = at + 1;
  }
  return value;
}

Datum add_value(Graph& graph, const LiteralValue& value, std::uint32_t& last_rank) {
  if (value.scalar) return add_scalar(graph, *value.scalar);
  const Datum table = graph.add_record({});
  graph.births.resize(graph.size());
  graph.births[table.node()].rank = ++last_rank;
  std::vector<Field> entries;
  entries.reserve(value.keys.size());
  for (std::size_t i = 0; i < value.keys.size(); ++i)
    entries.push_back({add_scalar(graph, value.keys[i]), add_value(graph, value.values[i], last_rank)});
  graph.set_entries(table.node(), entries);
  return table;
}

std::uint32_t last_rank_in(const Graph& graph) {
  return graph.births.empty() ? 0 : std::ranges::max(graph.births, {}, &Birth::rank).rank;
}

}  // namespace moonstate::detail
