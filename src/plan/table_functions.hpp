#pragma once

#include "plan/functions.hpp"
#include "plan/tables.hpp"

namespace moonstate::detail {

/// Reads a state's `$functions`: finds renamed classes, and sees to the functions that boot had put in
/// tables.
class TableFunctionPlanner {
 public:
  TableFunctionPlanner(Resolution& resolution, FunctionFinder& functions, const TablePlanner& tables);

  /// Before any table is paired.
  void find_renamed_classes();
  /// The saved tables that have no methods, so that all their functions are put back.
  std::set<NodeId> tables_without_methods() const;
  /// After the tables are paired.
  void plan();

 private:
  std::vector<Field> fields_of(Datum entry, const char* part) const;
  const std::vector<NodeId>& tables_with(const FunctionCode* code);
  NodeId find_class(Datum entry, const std::set<NodeId>& taken);
  void note_lost_methods(Datum entry, NodeId partner);
  bool follows_patch(Datum closure, Datum todays);

  Resolution& work_;
  const Graph& document_;
  FunctionFinder& functions_;
  const TablePlanner& tables_;
  std::span<const Datum> entries_;
  std::optional<std::unordered_map<const FunctionCode*, std::vector<NodeId>>> holders_;
};

}  // namespace moonstate::detail
