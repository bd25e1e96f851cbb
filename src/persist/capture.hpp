#pragma once

#include <set>

#include "persist/address_map.hpp"
#include "persist/code_index.hpp"
#include "persist/dialect.hpp"
#include "vm/layout/frames.hpp"

namespace moonstate::detail {

/// The Lua object that a node stands for. For a cell, that is a closure that has it.
struct Origin {
  std::uint64_t bits = 0;
  Raw::Type type = Raw::nil;
  /// For a cell: which upvalue, from 1.
  std::uint8_t upvalue = 0;
  /// False for what is always saved by value, even if boot made it.
  bool can_be_named = true;

  Raw raw() const { return {bits, type}; }
};

/// What a capture knows of the nodes that it added, which are `first` and those after it.
struct Origins {
  NodeId first = 0;
  std::vector<Origin> objects;
  /// 0 for a node that is only structure, and in a state without stamps.
  std::vector<std::uint64_t> stamps;

  NodeId end() const { return first + static_cast<NodeId>(objects.size()); }
  const Origin& object(NodeId id) const { return objects[id - first]; }
  std::uint64_t stamp(NodeId id) const { return id - first < stamps.size() ? stamps[id - first] : 0; }
};

/// Copies all that some roots reach into a graph, breadth first and raw. What cannot be saved becomes a
/// `$refused` node. Make it outside `protect`, call it inside, and keep the collector stopped.
class Capture {
 public:
  Capture(lua_State* L, Graph& graph, const Dialect& dialect);

  void begin();
  Datum add(int index);
  /// A table without its metatable, and without the string keys in `skipped`, which must outlive this.
  Datum add_bare(int index, const std::set<std::string, std::less<>>* skipped);
  void finish();

  Origins origins;

 private:
  struct Weakness {
    bool keys = false;
    bool values = false;
  };
  struct WeakTable {
    NodeId node;
    Weakness weakness;
    Datum metatable;
    std::vector<RawField> entries;
  };
  struct WeakEntry {
    Weakness weakness;
    RawField entry;
  };
  struct OpenRegister {
    NodeId registers;
    std::size_t slot;
    const void* cell;
  };

  Datum datum_of(Raw value);
  Datum string_of(Raw string);
  NodeId node_of(Raw object);
  NodeId add_node(Origin origin);
  NodeId add_permanent(std::string_view name);
  std::uint32_t& mark_of(Raw object);
  void define(NodeId id, Tag tag, Datum value);
  void refuse(NodeId id, std::string_view reason) { define(id, Tag::refused, graph_.intern(reason)); }

  void drain();
  void read_table(NodeId id, Raw table);
  void define_table(NodeId id, Datum metatable);
  Weakness weakness_of(Raw metatable);
  bool is_held(Raw value);
  void follow_weak_entries();
  void settle_weak_tables();

  // In capture_code.cpp.
  void read_other(NodeId id, Origin origin);
  void read_closure(NodeId id, Raw closure);
  void read_native(NodeId id);
  void read_thread(NodeId id, lua_State* thread);
  const char* obstacle_in(lua_State* thread, const FrameView& frame, bool is_innermost);
  Datum add_frame(lua_State* thread, const FrameView& frame);
  Datum add_slots(lua_State* thread, int first, int count);
  const CallSite* site_of(const FrameView& frame);
  const Resumable* resumable_of(const FrameView& frame) const;

  lua_State* L_;
  Graph& graph_;
  const Dialect& dialect_;
  Inspector inspector_;
  /// An object's mark is its node + 1, a string's its place in `strings_` + 1.
  AddressMap marks_;
  std::unordered_map<std::uint64_t, std::uint32_t> light_marks_;
  std::vector<Datum> strings_;
  std::vector<std::string_view> permanent_names_;
  std::map<NodeId, const std::set<std::string, std::less<>>*> bare_;
  std::size_t drained_ = 0;
  std::unordered_map<std::uint64_t, Weakness> weaknesses_;
  std::vector<WeakTable> weak_tables_;
  /// Entries by the address of the object that must be reached before they count.
  std::unordered_multimap<std::uint64_t, WeakEntry> waiting_entries_;
  std::vector<OpenRegister> open_registers_;
  std::map<std::pair<const Prototype*, int>, std::optional<CallSite>> sites_;

  // Scratch, kept here since the calls that fill it may raise.
  std::vector<Raw> raw_items_;
  std::vector<RawField> raw_fields_;
  std::vector<Datum> items_;
  std::vector<Field> fields_;
  std::vector<Datum> frame_list_;
  std::vector<FrameView> frames_;
  std::vector<int> closes_;
  std::vector<std::pair<int, const void*>> open_cells_;
};

}  // namespace moonstate::detail
