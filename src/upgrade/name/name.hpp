#pragma once

#include "upgrade/baseline/baseline.hpp"

// In go a capture and the baseline of its state; out comes a document, in which boot's objects are names and
// changes. It touches no lua_State, so it may run on any thread.
namespace moonstate::detail {

/// The parts of a state's document that tell it from its boot; each is nil if there is nothing to say.
struct Difference {
  Datum changes;
  Datum notes;
  Datum aliases;
  Datum functions;
  Datum untouched;
  /// The names of boot's tables of which play has changed only the layout.
  Datum reshaped;
  /// What the document refers to, for its outline: functions, and the labels of its names' roots.
  std::set<const FunctionCode*> codes;
  std::vector<std::string> roots;
};

/// Rewrites a capture in place, and ranks what play made by age after `last_rank`, which it advances.
/// Unless it `will_be_loaded`, the document gets only the changes.
Difference name_boot_objects(Graph& graph, const Origins& origins, const Baseline& baseline,
                             std::uint32_t& last_rank, bool will_be_loaded);

/// Gives the objects that are saved by value their births.
void rank_by_age(Graph& graph, const Origins& origins, std::vector<NodeId> stamped, std::uint32_t& last_rank);

/// Takes out of a closure's node the upvalues that are its file's locals, which a load finds by name.
/// `boot_of` gives a node's counterpart in the baseline.
void drop_file_locals(Graph& graph, NodeId closure, const Baseline& baseline,
                      const std::function<NodeId(NodeId)>& boot_of);

/// The tags that name a closure's code.
std::vector<Field> code_fields(const Graph& graph, NodeId closure);

}  // namespace moonstate::detail
