#pragma once

#include "apply/table_filler.hpp"
#include "capture/origins.hpp"
#include "plan/plan.hpp"
#include "vm/layout/frames.hpp"

// In go a document and its Plan; out come Lua objects. It decides nothing, and knows no names and no patches.
namespace moonstate::detail {

/// Pushes nil for a node. May raise.
void push_scalar(lua_State* L, const Graph& graph, Datum value);

/// Makes each object when it is first needed. Make it outside `protect`, keep the collector stopped, and call
/// all of it in one protected call.
class Applier {
 public:
  /// `existing` are the objects that the plan's partners stand for.
  Applier(lua_State* L, const Inspector& inspector, const Graph& document, const Plan& plan,
          const StateTraits& traits, const Origins& existing);

  /// First, since emptying one table may take the last reference to an object that another is still to get.
  void hold_partners();
  void run();
  /// A scalar, or the object of a node that the plan has.
  void push(Datum value);
  void push_list(std::span<const Datum> values);
  /// After `run`: stamps what it has made as play's, in the order of the births.
  void stamp_new_objects();
  /// Stamps every object of the plan: by its rank in the baseline, or else as play's, where those that were
  /// in a former baseline are the oldest.
  void stamp_all(const NodeMap<std::uint32_t>& ranks, const NodeMap<std::uint32_t>& former_ranks,
                 NodeMap<std::uint64_t>& given);

 private:
  void push_existing(NodeId id) { inspector_.push(existing_.object(id).raw()); }
  const HostTable& host_table(NodeId id) const;
  const void* block_of(NodeId id);
  void sort_by_birth();
  /// Stamps the objects of `by_age_` in that order, as play's, and empties it.
  void stamp_in_turn(NodeMap<std::uint64_t>* given);
  void make(NodeId id);
  void fill(NodeId id);
  void fill_user_values(NodeId id);
  void empty_table();
  void change_host_entries(NodeId id);
  int array_size_for(NodeId id) const;
  void reshape_tables();
  void set_metatables();

  // In apply_code.cpp.
  void fill_code(NodeId id);
  int push_cell(NodeId cell);
  int push_upvalue(const Plan::Closure& closure, Plan::Upvalue upvalue);
  void fill_closure(const Plan::Closure& closure);
  void fill_coroutine(const Plan::Coroutine& coroutine);
  void stack_frame(lua_State* thread, const Plan::Frame& frame);
  void move_to(lua_State* thread, Datum value);

  lua_State* L_;
  const Inspector& inspector_;
  const Graph& document_;
  const Plan& plan_;
  const StateTraits& traits_;
  const Origins& existing_;
  TableFiller tables_;
  /// The stack index of a table with each node's object.
  int made_ = 0;
  std::vector<bool> is_made_;
  std::vector<NodeId> unfilled_;
  std::vector<NodeId> with_metatables_;
  /// The tables that filling may have left with another layout than the saved one.
  std::vector<NodeId> misshapen_;
  std::vector<NodeId> by_age_;

  // Scratch for one coroutine, kept here since the calls that fill it may raise.
  std::vector<StackedFrame> frames_;
  std::vector<std::pair<int, NodeId>> open_cells_;
  std::vector<int> closes_;
};

}  // namespace moonstate::detail
