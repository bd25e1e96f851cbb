#pragma once

#include "merge/saved_state.hpp"
#include "syntax/literals.hpp"
#include "syntax/usage.hpp"

namespace moonstate::detail {

/// The value of an expression that needs no running: a literal, one made of constants, or a table of such.
struct LiteralValue {
  /// Nothing for a table.
  std::optional<Literal> scalar;
  std::vector<Literal> keys;
  std::vector<LiteralValue> values;
};

/// Reads those in one file, with the constants that a state has.
class LiteralReader {
 public:
  LiteralReader(const SavedState& state, const Usage& usage, const std::string& path,
                const FileSyntax& syntax)
      : state_(state), usage_(usage), path_(path), syntax_(syntax) {}

  /// Nothing for an expression that is computed.
  std::optional<LiteralValue> read(FileSyntax::Span span) const;
  /// What a global or a file-level local holds now.
  Datum variable(FileSyntax::Role role, std::string_view name) const;

 private:
  std::optional<Literal> constant_at(std::size_t first, std::size_t end) const;
  std::optional<Literal> read_scalar(FileSyntax::Span span) const;
  bool read_field(FileSyntax::Span field, std::int64_t& items, LiteralValue& table) const;

  const SavedState& state_;
  const Usage& usage_;
  const std::string& path_;
  const FileSyntax& syntax_;
};

std::optional<Literal> literal_of(const Graph& graph, Datum value);
/// Each call makes tables of its own, which are the newest of the graph.
Datum add_value(Graph& graph, const LiteralValue& value, std::uint32_t& last_rank);
std::uint32_t last_rank_in(const Graph& graph);

}  // namespace moonstate::detail
