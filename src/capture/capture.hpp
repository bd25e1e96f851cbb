#pragma once

#include <set>

#include "capture/code_catalog.hpp"
#include "capture/digest.hpp"
#include "capture/origins.hpp"
#include "capture/state_traits.hpp"
#include "vm/address_map.hpp"
#include "vm/layout/heap_view.hpp"

// In go a HeapView and some values; out comes a Graph of all that they lead to, with the origin of each node.
// It knows nothing of boot or of names, and changes nothing.
namespace moonstate::detail {

/// Copies breadth first and raw. What cannot be saved becomes a `$refused` node. An Inspector may raise, so
/// with one, make this outside `protect` and call it inside.
class Capture {
 public:
  Capture(const HeapView& heap, Graph& graph, const StateTraits& traits, Digest* digest = nullptr);
  bool has_digest() const { return digest_ != nullptr; }

  /// Makes room for a heap of that size, and learns the permanents.
  /// Unless it `reads_host_tables`, those are only names.
  void begin(std::size_t heap_bytes, bool reads_host_tables = false);
  Datum add(Raw value) { return datum_of(value); }
  /// A table without its metatable, and without the string keys in `skipped`, which must outlive this.
  Datum add_bare(Raw table, const std::set<std::string, std::less<>>* skipped, bool keeps_metatable = false);
  /// A table without any of its contents, which counts as unchanged.
  Datum add_opaque(Raw table);
  void finish();
  std::uint64_t stamp_of(Raw object) const { return heap_.stamp_of(heap_.block(object)); }

  Origins origins;

 private:
  /// In the entry of a permanent or a host's table that has no node yet. The rest is its place among the
  /// permanents, and then those tables.
  static constexpr std::uint32_t permanent_flag = 1U << 31;

  struct Weakness {
    bool keys = false;
    bool values = false;
  };
  /// What a metatable says of how its tables are saved.
  struct TableRules {
    Weakness weakness;
    std::set<std::string_view> transient;
  };
  struct BareTable {
    const std::set<std::string, std::less<>>* skipped;
    bool keeps_metatable;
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
  /// The keys of a table, all short strings, as they lay in memory; and how the graph sorts them.
  struct RecordLayout {
    std::vector<std::uint64_t> keys;
    bool has_metatable = false;
    Graph::Arrival arrival;
  };
  /// What the closures of one prototype have in common.
  struct ClosureForm {
    const FunctionCode* code = nullptr;
    ShapeId shape = Graph::empty_shape;
    /// Where its slots are in `form_slots_`, once it has a shape. There a node's id is the place of an
    /// upvalue.
    std::uint32_t first_slot = 0;
  };
  struct OpenRegister {
    NodeId registers;
    std::size_t slot;
    CellId cell;
  };

  Datum datum_of(Raw value) {
    if (value.type == Raw::integer) return Datum::of_integer(static_cast<std::int64_t>(value.bits));
    return value.type == Raw::number ? Datum::of_number(std::bit_cast<double>(value.bits))
                                     : datum_of_other(value);
  }
  Datum datum_of_other(Raw value);
  Datum string_of(Raw string);
  NodeId node_of(Raw object) {
    std::uint32_t& entry = entry_of(object);
    if (entry == 0) entry = add_node({object.bits, object.type}) + 1;
    return entry < permanent_flag ? entry - 1 : node_of_named(object, entry);
  }
  NodeId node_of_named(Raw object, std::uint32_t& entry);
  NodeId add_node(Origin origin);
  NodeId add_permanent(std::string_view name);
  std::uint32_t& entry_of(Raw object) {
    // These can have any address.
    const bool is_light = !object.is_collectable() || object.type == Raw::userdata;
    return is_light ? light_entry_of(object) : entries_[object.bits];
  }
  std::uint32_t& light_entry_of(Raw object);
  void define(NodeId id, Tag tag, Datum value);

  void drain();
  void read_table(NodeId id, Raw table);
  bool is_of_host(Raw value);
  Datum keep_changes_to(const HostTable& host);
  void define_table(NodeId id, Datum metatable, bool is_record = false);
  bool define_record(NodeId id, Datum metatable);
  void digest_table(NodeId id, Datum metatable);
  /// Returns the entry's share of the sum of its holder's scalars.
  std::uint64_t digest_entry(NodeId holder, std::uint64_t key, Raw value) {
    if (!value.is_object()) return Digest::mix(key, digest_->word_of(heap_, value));
    digest_->add_reference(holder, key, node_of(value));
    return 0;
  }
  void sort_by_age();
  const TableRules& rules_of(Raw metatable);
  bool is_held(Raw value);
  void follow_weak_entries();
  void settle_weak_tables();

  // In capture_code.cpp.
  void read_other(NodeId id, Origin origin);
  bool read_closure(NodeId id, Raw closure);
  void read_native(NodeId id, Raw closure);
  void read_thread(NodeId id, Raw thread);
  bool read_userdata(NodeId id, Raw userdata);
  /// Whether a cell is a register of a coroutine, as opposed to one of the host's own thread or none.
  bool is_in_coroutine(CellId cell) const;
  ClosureForm& form_of(Raw closure);
  const FunctionCode* code_of(Raw closure) { return form_of(closure).code; }
  void give_shape(ClosureForm& form);

  // In capture_frames.cpp.
  std::optional<Refusal> obstacle_in(Raw thread, const FrameView& frame, bool is_innermost);
  Datum add_c_frame(Raw thread, const FrameView& frame);
  Datum add_continued_frame(Raw thread, const FrameView& frame, const Continuation& continuation);
  Datum add_lua_frame(Raw thread, const FrameView& frame, const FunctionCode& code);
  Datum add_slots(Raw thread, int first, int count);
  Datum add_registers(Raw thread, const FrameView& frame, const CallSite& site);
  std::span<const int> closes_in(const FrameView& frame) const;
  const Resumable* resumable_of(const FrameView& frame) const;

  const HeapView& heap_;
  Graph& graph_;
  const StateTraits& traits_;
  Digest* digest_;
  /// What has been met: an object's entry is its node + 1, a string's its place in `strings_` + 1, and a
  /// prototype's the same in `forms_`.
  AddressMap<std::uint32_t> entries_;
  std::unordered_map<std::uint64_t, std::uint32_t> light_entries_;
  std::vector<Datum> strings_;
  std::map<NodeId, BareTable> bare_;
  std::vector<NodeId> host_nodes_;
  NodeMap<const HostTable*> host_of_;
  bool reads_host_tables_ = false;
  std::size_t drained_ = 0;
  std::unordered_map<std::uint64_t, TableRules> rules_;
  std::vector<ClosureForm> forms_;
  std::vector<Datum> form_slots_;
  std::vector<RecordLayout> layouts_{256};
  std::vector<WeakTable> weak_tables_;
  /// Entries by the address of the object that must be reached before they count.
  std::unordered_multimap<std::uint64_t, WeakEntry> waiting_entries_;
  std::vector<OpenRegister> open_registers_;

  // Scratch, kept here since the calls that fill it may raise.
  std::vector<Raw> raw_items_;
  std::vector<RawField> raw_fields_;
  std::vector<Datum> items_;
  std::vector<Field> fields_;
  std::vector<std::pair<std::uint64_t, RawField>> by_age_;
  std::array<Datum, 64> record_values_;
  std::vector<Datum> frame_list_;
  std::vector<NodeId> cells_;
  ThreadView thread_;
};

}  // namespace moonstate::detail
