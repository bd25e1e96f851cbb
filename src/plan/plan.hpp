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
/// A node's *partner* is an object that the state has already, as a node of its baseline.
struct Plan {
  enum class Action : std::uint8_t {
    /// Nothing leads to it.
    none,
    /// It is its partner, which stays as it is.
    use,
    use_permanent,
    use_main_thread,
    make_table,
    /// Its partner takes its entries, and keeps its other named fields as defaults.
    merge_table,
    /// Its partner takes its entries, which are changes.
    change_table,
    /// Its partner is emptied, and takes its entries.
    overwrite_table,
    make_closure,
    make_native,
    make_coroutine,
    /// By its type's hook; into its partner, if it has one.
    load_object,
    use_cell,
    /// Its partner, or else a new cell, takes its value.
    fill_cell,
  };

  /// What a partner loses before it takes a table's entries.
  struct Removals {
    /// Every entry whose key is no string.
    bool unnamed_entries = false;
    bool metatable = false;
    /// The items from 1 to this.
    std::size_t items = 0;
    /// Scalars of the document.
    std::vector<Datum> keys;
    /// Nodes of the baseline.
    std::vector<NodeId> object_keys;
    std::vector<const Permanent*> permanent_keys;
  };

  struct Upvalue {
    enum class From : std::uint8_t { document, baseline, top_level, new_local };

    From from;
    /// A cell's node there, or its number among the `new_locals`.
    NodeId id = no_node;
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

  /// A table or a closure that is not found, for which a stand-in could do.
  struct Lost {
    /// Its place in `refusals`.
    std::size_t refusal;
    /// Its `$missing`, should it be saved again.
    std::string_view comeback;
    /// A table that is saved whole, and has lost only its methods.
    bool is_class = false;
  };

  /// Entries of one table that are to follow the patch after the migrations, all or none.
  struct Tuning {
    struct Entry {
      /// Of the document, unless `was` is nil; `was` is of the document and `now` of the baseline.
      Datum key;
      Datum was;
      Datum now;
    };

    NodeId table;
    std::vector<Entry> entries;
    /// The path of its global, and for the first few of each global what they change.
    std::string global;
    std::string words;
    /// It removes a global's table only if nothing else holds that. If something does, these are reported.
    bool unless_held = false;
    std::vector<Problem> losses;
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
  /// Every node of the baseline that it uses.
  std::vector<NodeId> existing;

  std::unordered_map<NodeId, Removals> removals;
  /// What tables get after their own entries.
  std::vector<std::pair<Datum, Field>> added_fields;
  std::vector<Closure> closures;
  std::vector<Upvalue> upvalues;
  std::vector<Coroutine> coroutines;
  /// What the spans of frames in changed functions point into.
  std::list<std::vector<Datum>> moved_registers;
  std::list<std::vector<std::pair<int, std::string>>> literals;
  /// The locals, as `file:name`, that a patch added to late modules, with their numbers. They are nil so far.
  std::map<std::string, NodeId> new_locals;

  /// Entries of `$tasks`; the coroutines of those that are stale; and the entries of those that start again.
  std::vector<Datum> waiting_tasks;
  std::vector<Datum> ending_threads;
  std::vector<Datum> restarting_tasks;

  std::vector<Tuning> tunings;
  std::map<NodeId, Lost> lost;
  /// The entries of `$changes` that are dropped.
  std::vector<NodeId> dropped_changes;

  std::vector<Problem> refusals;
  LoadReport report;
};

/// These add a line to a report, and its problem, whose message is that line.
void report_dropped(LoadReport& report, Problem problem);
void report_restarted(LoadReport& report, Problem problem);
void append(LoadReport& report, LoadReport more);

}  // namespace moonstate::detail
