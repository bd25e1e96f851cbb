#pragma once

#include <map>

#include "plan/functions.hpp"
#include "plan/resolution.hpp"

namespace moonstate::detail {

/// The name of the C function that stands in for one that is gone.
inline constexpr std::string_view missing_native = "missing";

/// Decides which closures the state has already, and where each upvalue of the others comes from.
class ClosurePlanner {
 public:
  ClosurePlanner(Resolution& resolution, FunctionFinder& functions)
      : work_(resolution), document_(resolution.document), functions_(functions) {}

  void plan(NodeId id);
  void plan_native(NodeId id);
  /// One that `is_register` has a partner only if its coroutine has.
  void reach_cell(Datum cell, bool is_register = false);

 private:
  void refuse(NodeId id, const FunctionMatch& match);
  void plan_as_native(NodeId id, std::string_view name);
  bool is_as_partner(NodeId partner, const FunctionCode& code, std::span<const Plan::Upvalue> upvalues) const;
  Datum file_local(const FunctionCode& code, const UpvalueFacts& upvalue);
  Plan::Upvalue plan_upvalue(NodeId id, const FunctionCode& code, const UpvalueFacts& upvalue);

  Resolution& work_;
  const Graph& document_;
  FunctionFinder& functions_;
  std::unordered_map<const UpvalueFacts*, Datum> file_locals_;
  /// The one refusal of a FunctionMatch or an UpvalueFacts. Its first path speaks for the others.
  std::map<const void*, std::size_t> refused_;
};

}  // namespace moonstate::detail
