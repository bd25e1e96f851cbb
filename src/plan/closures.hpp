#pragma once

#include "plan/functions.hpp"

namespace moonstate::detail {

/// Decides which closures are boot's, and where each upvalue of the others comes from.
class ClosurePlanner {
 public:
  ClosurePlanner(Resolution& resolution, FunctionFinder& functions)
      : work_(resolution), document_(resolution.document), functions_(functions) {}

  void plan(NodeId id);
  void plan_native(NodeId id);
  /// `partner` is for a cell that is known to be one of the baseline.
  void reach_cell(Datum cell, NodeId partner = no_node);
  /// After all else. A late module's locals are saved only as the upvalues of its functions.
  void report_unused_locals();

 private:
  void refuse(NodeId id, const FunctionMatch& match);
  void plan_as_native(NodeId id, std::string_view name);
  bool plan_as_boots(NodeId id, const FunctionCode& code);
  NodeId sole_closure_of(const FunctionCode& code);
  bool is_file_local(const FunctionCode& code, const UpvalueFacts& upvalue) const;
  NodeId file_local(const FunctionCode& code, const UpvalueFacts& upvalue) const;
  Plan::Upvalue plan_upvalue(NodeId id, const FunctionCode& code, const UpvalueFacts& upvalue);

  Resolution& work_;
  const Graph& document_;
  FunctionFinder& functions_;
  /// `no_node` for code of which boot made several.
  std::unordered_map<const FunctionCode*, NodeId> boot_closures_;
  /// The one refusal of a FunctionMatch or an UpvalueFacts. Its first path speaks for the others.
  std::map<const void*, std::size_t> refused_;
  std::vector<NodeId> late_closures_;
};

}  // namespace moonstate::detail
