#pragma once

#include <list>
#include <moonstate/load.hpp>

#include "capture/code_catalog.hpp"
#include "capture/state_traits.hpp"
#include "graph/node_map.hpp"

namespace moonstate::detail {

/// What is to become of each node of a document. It is plain data, and checked: unless it has `refusals`,
/// carrying it out can fail only for memory or in a host's hook.
///
/// A node's *partner* is an object that the state has already, as a node of a capture of that state.
struct Plan {
  enum class Action : std::uint8_t {
    /// Nothing leads to it.
    none,
    /// It is its partner, which stays as it is.
    use,
    use_permanent,
    use_main_thread,
    make_table,
    /// One of the state's `host_tables`: as it is; or as it was before boot, with its entries.
    use_host_table,
    change_host_table,
    /// Its partner, which has been emptied, takes its entries.
    fill_table,
    /// Its partner is emptied, and takes its entries.
    overwrite_table,
    make_closure,
    make_native,
    make_coroutine,
    /// By its type's hook; into its partner, if it has one.
    load_object,
    /// Its partner is an asset, and takes its user values.
    fill_asset,
    use_cell,
    /// Its partner, or else a new cell, takes its value.
    fill_cell,
  };

  struct Upvalue {
    /// A cell's node; or `no_node` for the `_ENV` that its file's top level has.
    NodeId cell = no_node;
  };
  struct Closure {
    const FunctionCode* code;
    /// Where its upvalues start in `upvalues`.
    std::size_t first_upvalue;
  };

  struct Frame {
    Datum function;
    /// One that is a cell is an open upvalue.
    std::span<const Datum> registers;
    /// For a Lua function.
    const FunctionCode* code = nullptr;
    const CallSite* site = nullptr;
    int at = 0;
    std::span<const Datum> varargs;
    bool was_tail_called = false;
    /// The registers of locals that a patch added, which are nil in `registers`, and their literals in Lua.
    std::span<const std::pair<int, std::string>> literals;
    bool negates_result = false;
    int result_count = 0;
    /// For a C function that called the next.
    std::optional<Resumable> resumable;
    int results_wanted = LUA_MULTRET;
    lua_KContext context = 0;
    int unwinds = LUA_OK;
    /// The registers to be closed besides those of its site, ascending.
    std::vector<int> further_closes;
  };
  /// With none of these, it is dead.
  struct Coroutine {
    /// It has yet to start, with this function and any arguments that a host has pushed.
    Datum body;
    std::span<const Datum> arguments;
    /// It is suspended. Outermost first.
    std::vector<Frame> frames;
    /// It has ended, and these are still to be closed.
    std::vector<Datum> closes;
    /// It died of this, which may be nil.
    std::optional<Datum> error;
  };

  /// A closure whose code is not found, for which a stand-in could do.
  struct Lost {
    /// Its place in `refusals`.
    std::size_t refusal;
    /// Its `$missing`, should it be sought again.
    std::string_view comeback;
  };

  NodeMap<Action> actions;
  NodeMap<NodeId, no_node> partners;
  /// A node's place in `closures`, in `coroutines` or among the state's natives.
  NodeMap<std::uint32_t> details;
  /// The nodes that have an action lie between these.
  NodeId first = no_node;
  NodeId end = 0;
  /// The nodes that are to be made or filled, whether or not another leads to them.
  std::vector<NodeId> starts;
  /// Every partner.
  std::vector<NodeId> existing;
  /// Whether a table that is overwritten keeps the fields that are not saved.
  bool keeps_transient_fields = false;
  std::vector<Closure> closures;
  std::vector<Upvalue> upvalues;
  std::vector<Coroutine> coroutines;
  /// What the spans of frames in changed functions point into.
  std::list<std::vector<Datum>> moved_registers;
  std::list<std::vector<std::pair<int, std::string>>> literals;

  /// Entries of `$tasks`; the coroutines of those that are stale; and the entries of those that start again.
  std::vector<Datum> waiting_tasks;
  std::vector<Datum> ending_threads;
  std::vector<Datum> restarting_tasks;

  std::map<NodeId, Lost> lost;

  std::vector<Problem> refusals;
  LoadReport report;
};

/// These add a line to a report, and its problem, whose message is that line.
void report_dropped(LoadReport& report, Problem problem);
void report_restarted(LoadReport& report, Problem problem);
void append(LoadReport& report, LoadReport more);

}  // namespace moonstate::detail
