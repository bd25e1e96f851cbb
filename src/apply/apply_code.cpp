// The part of Applier that fills cells, closures and coroutines.
#include <algorithm>
#include "apply/apply.hpp"
#include "base/fail.hpp"
#include "graph/content.hpp"

namespace moonstate::detail {
namespace {

void make_room(lua_State* thread, std::size_t slots) {
  if (slots > LUAI_MAXSTACK || lua_checkstack(thread, static_cast<int>(slots) + 2 * LUA_MINSTACK) == 0)
    fail("not enough memory for a coroutine's stack");
}

}  // namespace

void Applier::fill_code(NodeId id) {
  const Plan::Action action = plan_.actions[id];
  if (action == Plan::Action::fill_cell) {
    const int number = push_cell(id);
    push(document_.get(Datum::of_node(id), Tag::cell));
    lua_setupvalue(L_, -2, number);
    return;
  }
  push(Datum::of_node(id));
  if (action == Plan::Action::make_closure) return fill_closure(plan_.closures[plan_.details[id]]);
  if (action == Plan::Action::make_coroutine) return fill_coroutine(plan_.coroutines[plan_.details[id]]);
  int number = 0;
  for (const Datum upvalue : document_.items(id)) {
    push(upvalue);
    lua_setupvalue(L_, -2, ++number);
  }
}

/// Pushes a closure that has the cell, and returns which of its upvalues that is.
int Applier::push_cell(NodeId cell) {
  push(Datum::of_node(cell));
  const NodeId partner = plan_.partners[cell];
  return partner == no_node ? 1 : existing_.object(partner).upvalue;
}

/// As `push_cell`.
int Applier::push_upvalue(const Plan::Closure& closure, Plan::Upvalue upvalue) {
  if (upvalue.cell != no_node) return push_cell(upvalue.cell);
  traits_.push_top_level(L_, closure.code->file);
  return 1;
}

void Applier::fill_closure(const Plan::Closure& closure) {
  const int function = lua_gettop(L_);
  int number = 0;
  for (const Plan::Upvalue upvalue :
       std::span(plan_.upvalues).subspan(closure.first_upvalue, closure.code->facts.upvalues.size())) {
    const int held_as = push_upvalue(closure, upvalue);
    lua_upvaluejoin(L_, function, ++number, -1, held_as);
    lua_settop(L_, function);
  }
}

void Applier::move_to(lua_State* thread, Datum value) {
  make_room(thread, 1);
  push(value);
  lua_xmove(L_, thread, 1);
}

void Applier::stack_frame(lua_State* thread, const Plan::Frame& frame) {
  move_to(thread, frame.function);
  if (frame.code == nullptr) {
    StackedFrame& stacked = frames_.emplace_back(StackedFrame{lua_gettop(thread)});
    if (!frame.resumable) return;
    stacked.results_wanted = frame.results_wanted;
    for (const Datum value : frame.registers) move_to(thread, value);
    make_room(thread, static_cast<std::size_t>(std::max(frame.results_wanted, 0)));
    for (const int place : frame.further_closes) closes_.push_back(stacked.function_slot + 1 + place);
    stacked.continuation = frame.resumable->continuation;
    stacked.context = frame.context;
    stacked.unwinds = frame.unwinds;
    stacked.error_slot = stacked.function_slot + 1 + frame.resumable->slots;
    stacked.is_protected = frame.resumable->is_protected;
    stacked.handler = frame.resumable->handler;
    return;
  }
  const FunctionFacts& facts = frame.code->facts;
  if (facts.is_vararg) {
    for (int i = 0; i < facts.parameters; ++i) move_to(thread, {});
    for (const Datum value : frame.varargs) move_to(thread, value);
    move_to(thread, frame.function);
  }
  make_room(thread, static_cast<std::size_t>(facts.registers));
  frames_.push_back({lua_gettop(thread), frame.was_tail_called, frame.site, frame.at,
                     static_cast<int>(frame.varargs.size()), frame.negates_result, frame.result_count});
  int place = 0;
  for (const Datum value : frame.registers) {
    const Datum inside = inside_cell(document_, value);
    move_to(thread, inside);
    if (inside != value) open_cells_.emplace_back(lua_gettop(thread), value.node());
    if (std::ranges::count(frame.site->closes, place++) != 0 && lua_toboolean(thread, -1) != 0)
      closes_.push_back(lua_gettop(thread));
  }
  for (const int own : frame.further_closes) closes_.push_back(frames_.back().function_slot + 1 + own);
  for (const auto& [own, literal] : frame.literals) {
    if (luaL_loadbufferx(L_, literal.data(), literal.size(), "=literal", "t") != LUA_OK) lua_error(L_);
    lua_call(L_, 0, 1);
    lua_xmove(L_, thread, 1);
    lua_replace(thread, lua_gettop(thread) - place + own);
  }
}

void Applier::fill_coroutine(const Plan::Coroutine& coroutine) {
  lua_State* thread = lua_tothread(L_, -1);
  if (!coroutine.body.is_nil() || !coroutine.arguments.empty()) move_to(thread, coroutine.body);
  for (const Datum value : coroutine.arguments) move_to(thread, value);
  for (const Datum value : coroutine.closes) {
    move_to(thread, value);
    arm_close(thread, lua_gettop(thread));
  }
  if (coroutine.error) {
    move_to(thread, *coroutine.error);
    kill_thread(thread);
  }
  if (coroutine.frames.empty()) return;
  frames_.clear();
  open_cells_.clear();
  closes_.clear();
  for (const Plan::Frame& frame : coroutine.frames) stack_frame(thread, frame);
  // Whatever can fail comes first, so that no half-built coroutine is left for the collector.
  for (const auto& [slot, cell] : open_cells_) {
    push_cell(cell);
    lua_pop(L_, 1);
  }
  suspend_thread(L_, thread, frames_);
  for (const int slot : closes_) arm_close(thread, slot);
  for (const auto& [slot, cell] : open_cells_) {
    push_cell(cell);
    open_cell(L_, thread, slot);
    lua_pop(L_, 1);
  }
}

}  // namespace moonstate::detail
