#pragma once

#include "upgrade/identity/name_writer.hpp"

namespace moonstate::detail {

/// Writes a state's `$functions`: what a load must know of the functions that boot put in tables, which the
/// tables themselves leave out.
class BootFunctionWriter {
 public:
  BootFunctionWriter(Graph& graph, NameWriter& names)
      : graph_(graph), names_(names), baseline_(names.baseline()) {}

  /// For a table that a global owns, with the fields that were left out. Returns those of their closures that
  /// the document now refers to.
  std::vector<Datum> add_whole(NodeId saved, NodeId boot, const std::vector<Field>& functions);
  void add_named(NodeId boot);
  Datum write();

  /// The methods by which a renamed class is known.
  std::vector<const FunctionCode*> samples;

 private:
  bool is_method(NodeId table, std::string_view key) const;
  std::vector<Field> describe_methods(NodeId table, const std::vector<std::string_view>& keys);

  Graph& graph_;
  NameWriter& names_;
  const Baseline& baseline_;
  /// By the stamps of their tables.
  std::map<std::uint64_t, Datum> entries_;
};

}  // namespace moonstate::detail
