#pragma once

#include <moonstate/detail/lua.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "base/table_layout.hpp"
#include "vm/raw.hpp"

namespace moonstate::detail {

class HeapCopy;
class Stamps;

/// An upvalue, by its `lua_upvalueid`.
using CellId = const void*;

struct FrameView {
  Raw function;
  /// The instruction that a Lua function is at; -1 for a C function.
  int at = -1;
  bool was_tail_called = false;
  /// For a C function: what it carries on with, and whether it is closing variables.
  lua_KFunction continuation = nullptr;
  bool is_closing = false;
  /// For a protected call that is closing locals after an error, the status of that error.
  int unwinds = LUA_OK;
  lua_KContext context = 0;
  /// For a protected call, the index in its stack of its message handler, or 0. Otherwise -1.
  int handler = -1;
  /// How many results its caller has asked for.
  int results_wanted = LUA_MULTRET;
  /// For a Lua function: whether it negates its metamethod's result; and at its end, how many it returns.
  bool negates_result = false;
  int result_count = 0;
  /// Slots of the thread's stack.
  int first_vararg = 0;
  int vararg_count = 0;
  int first_register = 0;
  /// The slots up to the next frame; 0 in the innermost.
  int register_count = 0;
};

struct ThreadView {
  bool is_main = false;
  /// As `lua_status` gives it.
  int status = LUA_OK;
  /// The slot of the value on top of the innermost frame; 0 if that has none.
  int top = 0;
  /// Outermost first.
  std::vector<FrameView> frames;
  /// The slots that are to be closed, ascending.
  std::vector<int> closes;
  /// Each slot that an open upvalue refers to.
  std::vector<std::pair<int, CellId>> open_cells;
};

/// Read-only access to Lua's objects, straight from memory: in a live heap, whose collector must be stopped,
/// or in a copy of one. Objects always go by their original addresses. It calls nothing in Lua.
///
/// Inspector overrides the virtual members for a Lua whose layout is unknown; the others need the layout.
class HeapView {
 public:
  HeapView() = default;
  explicit HeapView(const HeapCopy& copy) : copy_(&copy) {}
  virtual ~HeapView() = default;

  virtual bool knows_layout() const { return true; }
  virtual std::string_view text(Raw string) const;
  virtual std::string_view bytes_of(Raw userdata) const;
  virtual Raw metatable(Raw table) const;
  /// Splits a table into its items, 1..n up to the first nil, and its other fields in no order. True only for
  /// a *record*, which has no array and whose keys are all short strings.
  virtual bool read(Raw table, std::vector<Raw>& items, std::vector<RawField>& fields) const;
  /// Hints that these will be read soon. `sooner` has been `later` before, so its header is at hand.
  void prefetch(Raw later, Raw sooner) const;

  /// How a table is stored, unless that is the usual way for the items and fields that `read` gave.
  std::optional<TableLayout> layout_of(Raw table, std::size_t items, std::span<const RawField> fields) const;

  /// The address that the allocator gave for an object; null if it has none, or it cannot be known.
  const void* block(Raw object) const;
  /// In a state that has a Vm. 0 for null.
  std::uint64_t stamp_of(const void* block) const;

  const Prototype* prototype_of(Raw closure) const;
  /// The name of the chunk that its code came from.
  std::string_view source_of(Raw closure) const;
  /// `number` is from 1.
  CellId cell_of(Raw closure, int number) const;
  Raw value_in(CellId cell) const;
  bool is_open(CellId cell) const;
  /// False for a nil `thread`.
  bool is_on_stack_of(CellId cell, Raw thread) const;
  Raw metatable_of_userdata(Raw userdata) const;
  void read_user_values(Raw userdata, std::vector<Raw>& values) const;

  lua_CFunction function_of(Raw c_closure) const;
  void read_upvalues(Raw c_closure, std::vector<Raw>& values) const;

  void read_thread(Raw thread, ThreadView& view) const;
  Raw slot(Raw thread, int slot) const;

 protected:
  /// Null unless they are kept aside.
  const Stamps* stamps_ = nullptr;

  /// A sequence may carry on in the hash part.
  static void move_items_out(std::vector<Raw>& items, std::vector<RawField>& fields);

 private:
  template <typename T>
  const T* at(const T* original) const;
  template <typename T>
  const T& object(Raw value) const;

  const HeapCopy* copy_ = nullptr;
};

}  // namespace moonstate::detail
