#pragma once

#include <moonstate/value.hpp>

#include "merge/merge.hpp"
#include "plan/resolve.hpp"
#include "realm/load/load_site.hpp"

namespace moonstate::detail {

/// What a realm holds, as long as its collector stays stopped; and which of that each node of a saved state
/// is.
struct Present {
  Graph graph;
  Origins origins;
  NodeLinks partners;
  /// The nodes that are copies of their partners.
  NodeMap<bool> is_imported;
  /// False where scripts have run since the graph was read back.
  bool is_as_read = true;
};

/// Makes a realm hold what a saved state's graph does: first in the place of what boot left, and then again
/// whenever the graph has changed.
class StateFiller {
 public:
  StateFiller(LoadSite& site, Realm& realm, SavedState& state) : site_(site), realm_(realm), state_(state) {}

  /// One of these says which objects of the realm's boot to load into, and what later saves are written
  /// against.
  void keep_baseline(NodeLinks partners, std::shared_ptr<const Basis> basis);
  /// Before `load_again`, it adds to what is `present` those of boot's objects that the merge has taken.
  void take_new_baseline(const Merged& merged, Present* present = nullptr);
  /// Lets saved functions have locals of this file that the save lacks. They are nil until its module has run
  /// again.
  void expect_new_locals(const std::string& file);

  /// Stand-ins do for the functions that are not found.
  Plan& plan_first_load();
  /// For a lone value, it pushes that.
  void load_first();

  /// Gives the graph what the realm holds now.
  Present read_back();
  void load_again(const Present& present, LoadReport& report);
  /// The nodes whose objects the game can reach.
  NodeMap<bool> find_reachable();

  /// Once the state plays: runs the `<close>` handlers of stale tasks.
  void end_stale_tasks();
  /// Starts those again, and then those of new scripts.
  void start_tasks();

  /// The stamp of each node's object.
  NodeMap<std::uint64_t> stamps;
  std::map<NodeId, Problem> lost_functions;
  /// By `file:name`, the cells from `expect_new_locals` that a function has.
  Roots new_locals;

 private:
  bool is_of_value() const { return !state_.record.value.is_nil(); }
  void pair_roots();
  Policy make_policy();
  void make_plan(Policy policy);
  void load(const Origins& existing, bool is_first);
  void forget_boot(lua_State* L) const;
  void empty_environments(lua_State* L, bool keeps_transients) const;
  void adopt_tasks(lua_State* L, Applier& applier);
  void for_each_in(Handle& list, void (*take)(lua_State*, int));

  LoadSite& site_;
  Realm& realm_;
  SavedState& state_;
  /// Among the objects of the realm's boot.
  NodeLinks partners_;
  NodeMap<bool> is_imported_;
  NodeMap<bool> is_boot_object_used_;
  NodeMap<std::uint32_t> ranks_;
  std::shared_ptr<const Basis> basis_;
  Roots locals_;
  Plan plan_;
  Handle ending_threads_;
  Handle restarting_tasks_;
};

}  // namespace moonstate::detail
