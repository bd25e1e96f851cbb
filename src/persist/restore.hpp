#pragma once

#include <moonstate/game.hpp>

#include "persist/names.hpp"
#include "persist/pairing.hpp"
#include "vm/layout/table_template.hpp"

namespace moonstate::detail {

/// Makes the Lua objects of a document's nodes, each when it is first asked for. The document is untrusted.
///
/// Make it outside `protect`, and keep the collector stopped. Call the rest in one protected call, from
/// `begin` to `finish`.
class Restorer {
 public:
  /// `baseline` is of this state as it is now, or null.
  Restorer(lua_State* L, const Graph& document, const Dialect& dialect, Baseline* baseline);

  /// Keeps the baseline's objects alive from now on. It has a protected call of its own.
  void pin_baseline();
  void begin();
  /// Has a saved table, and the tables in it, loaded into those that boot made.
  void pair(Datum saved, NodeId boot);
  void read_notes(Datum notes);
  /// Has a saved table be the table on top, which is popped. It is emptied and filled if `overwrites`.
  void load_into(NodeId saved, bool overwrites);
  void apply_changes(Datum changes);
  void push(Datum value);
  /// Why a task cannot carry on; null if it can. It is then restored with only its pending closes.
  const std::string* retire_if_stale(Datum thread);
  /// False for a function whose code is gone.
  bool has_code_for(Datum value);
  void finish();

  Names& names() { return *names_; }

  StaleTasks stale_tasks = StaleTasks::fail;
  /// The files that were first required during play.
  std::set<std::string, std::less<>> late_files;
  LoadReport report;
  /// The locals, as `file:name`, that a patch added to late files. They are nil so far.
  std::map<std::string, int> new_locals;

 private:
  enum class Mode : std::uint8_t { absent, fresh, cell, changes, whole, overwritten, done };
  struct Note {
    Datum cleared;
    Datum replaced;
    bool lost_metatable = false;
  };

  void make(NodeId id);
  void make_tagged(NodeId id);
  void keep(NodeId id, Mode mode);
  void fill(NodeId id);
  void fill_table(NodeId id);
  void set_items(NodeId id, int table);
  void set_entries(NodeId id, int table);
  void make_mould(std::span<const Datum> keys, std::uint32_t& place);
  void push_key(Datum key);
  void finish_metatables();
  void stamp_objects();

  // In restore_boot.cpp.
  void spread_pairs();
  void push_boot(NodeId boot);
  Names::Found find_name(NodeId id, bool is_cell);
  NodeId find_boot(NodeId id, Raw::Type type, bool is_cell);
  [[noreturn]] void fail_for_name(NodeId id, bool is_cell = false);
  void clear_for_whole(NodeId id, int table);
  void clear_for_changes(NodeId id, int table);
  void clear_key(int table, const Graph& graph, Datum key);

  // In restore_code.cpp.
  const Code* code_of(NodeId closure, std::string& reason);
  const Code& expect_code(NodeId closure);
  NodeId find_boot_closure(NodeId id, const Code& code);
  void make_closure(NodeId id);
  void make_native(NodeId id);
  void fill_closure(NodeId id);
  void report_unused_locals();
  int push_cell(Datum cell, NodeId boot = no_node);
  int push_file_local(const Code& code, const UpvalueFacts& upvalue);
  NodeId boot_local(const Code& code, const UpvalueFacts& upvalue) const;

  // In restore_thread.cpp.
  const std::string* staleness_of(NodeId thread);
  void fill_thread(NodeId id);
  void fill_stale_thread(NodeId id, lua_State* thread);
  void add_lua_frame(lua_State* thread, Datum frame, FramePlan& plan);
  void add_c_frame(lua_State* thread, Datum frame, bool is_innermost, FramePlan& plan);
  void move_to(lua_State* thread, Datum value);

  lua_State* L_;
  const Graph& document_;
  const Dialect& dialect_;
  Baseline* baseline_;
  Inspector inspector_;
  std::optional<Names> names_;
  std::optional<Pairing> pairing_;
  ScratchTable pins_;
  /// Stack indexes: each node's object by its id + 1, the cells of `new_locals`, and the permanents.
  int made_ = 0;
  int new_cells_ = 0;
  int permanents_ = 0;
  std::vector<Mode> modes_;
  std::vector<NodeId> queue_;
  /// By shape: how many tables have had it; or, from `first_mould` on, its place in `moulds_`.
  static constexpr std::uint32_t first_mould = 4;
  std::vector<std::uint32_t> mould_places_;
  std::vector<TableTemplate> moulds_;
  std::vector<Raw> mould_keys_;
  std::array<Raw, 128> numbers_;
  std::vector<NodeId> with_metatables_;
  std::vector<std::pair<Birth, NodeId>> born_;

  /// The boot object of each saved node that has one, and whether a boot table has been taken.
  std::vector<NodeId> partners_;
  std::vector<bool> is_taken_;
  std::vector<NodeId> unspread_;
  std::unordered_map<NodeId, Note> notes_by_saved_;
  std::unordered_map<NodeId, Note> notes_by_boot_;
  /// Tables whose methods are gone, with one of those.
  std::unordered_map<NodeId, Datum> lost_classes_;

  std::unordered_map<NodeId, const Code*> codes_;
  std::unordered_map<const Prototype*, NodeId> sole_closures_;
  std::unordered_map<NodeId, int> cell_upvalues_;
  std::set<NodeId> opened_;
  std::unordered_map<NodeId, std::string> staleness_;
  std::set<NodeId> retired_;
  std::map<std::pair<const Prototype*, std::int64_t>, std::optional<CallSite>> sites_;
  std::vector<FramePlan> plans_;
  std::vector<std::pair<int, Datum>> open_cells_;
  std::vector<int> closes_;
};

}  // namespace moonstate::detail
