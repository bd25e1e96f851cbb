// In go a graph, what the state that is to take it has already, and a Policy; out comes a Plan. It touches no
// lua_State, and the graph is untrusted.
#pragma once

#include <map>
#include <set>

#include "capture/origins.hpp"
#include "plan/functions.hpp"
#include "plan/plan.hpp"

namespace moonstate::detail {

/// Which parts of a graph to restore, and into what.
struct Policy {
  std::vector<Datum> values;
  /// A state's `$tasks`.
  Datum tasks;

  /// A capture of the state, and the node there that each of the graph's is to be loaded into.
  const Graph* existing = nullptr;
  const Origins* origins = nullptr;
  NodeLinks partners;
  /// Whether the state still holds just what that capture has, so that an object which is right can be left
  /// alone.
  bool is_current = true;
  /// Whether this very graph has been loaded into it, so that its coroutines and userdata are right.
  bool is_loaded = false;
  /// Those whose partners stay as they are, with all that they hold.
  NodeMap<bool> is_opaque;
  /// The tables whose partners the caller empties.
  NodeMap<bool> is_emptied;
  /// Those that are copies of their partners.
  NodeMap<bool> is_imported;
  bool changes_host_tables = false;

  /// The cells of file-level locals, by `file:name`; and all that are such cells or were.
  const Roots* locals = nullptr;
  NodeMap<bool> is_file_local;
  /// Those that had run more than once, or do so in today's boot.
  std::set<std::string, std::less<>> repeated_files;
  /// The closures that stand-ins replace, each with the problem of that.
  std::map<NodeId, Problem> stand_ins;
};

/// Throws Error only for a graph that is invalid.
Plan resolve(const Graph& document, const StateTraits& traits, FunctionFinder& functions,
             const Policy& policy);

/// Throws the plan's refusals, if it has any.
void expect_no_refusals(const Plan& plan);

}  // namespace moonstate::detail
