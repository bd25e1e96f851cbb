#pragma once

#include <unordered_map>

#include "script/library/key_watch.hpp"
#include "vm/layout/inspector.hpp"

// `pairs` and `next` in an order that repeats. Their state is ordinary Lua values, so that a task can be
// saved inside a traversal.
namespace moonstate::detail {

/// Sorts a table's keys: 1..n, other numbers, strings, false, true, then objects by their creation.
class KeyOrder {
 public:
  /// It outlives the state, whose finalizers may traverse tables.
  KeyOrder(lua_State* L, bool has_raw_host) : inspector_(L), watch_(has_raw_host) { inspector_.release(); }

  /// C functions are not created, so they go by the order of their names.
  void rank_function(const void* function) { function_ranks_.emplace(function, function_ranks_.size()); }

  /// These may raise.
  std::size_t count(lua_State* L, int table);
  /// Stores the keys in `into`, from `first` on, and returns how many. `also` is the index of a key that
  /// counts as present, or 0.
  lua_Integer store_sorted(lua_State* L, int table, int also, int into, lua_Integer first);
  /// Pushes the first key, or nil. It scans the table, until that has only lost keys for several calls.
  void push_first(lua_State* L, int table);
  /// Whether a cursor has each key of its table. `places` maps the cursor's keys to their places in it.
  bool has_all_keys(lua_State* L, int table, int cursor, int places);
  /// Before scripts run again, since the host or a rollback may have changed any table.
  void forget_tables() { watch_.forget_all(); }

 private:
  enum class Group : std::uint8_t { number, string, boolean, light, object };
  struct Key {
    Raw raw;
    Group group;
    /// What decides within the group: for a string, its first bytes.
    std::uint64_t rank;
  };

  KeyWatch::Notes* find_notes(lua_State* L, int table);
  /// For the table that has just been read. Null if it is not worth watching, or cannot be.
  KeyWatch::Notes* watch(lua_State* L, int table);
  Raw first_by_scan(lua_State* L, int table);
  std::vector<std::size_t> sorted_slots(Raw table);
  void read(lua_State* L, int table);
  Key key_for(Raw raw);
  bool is_before(const Key& a, const Key& b);

  Inspector inspector_;
  std::unordered_map<const void*, std::size_t> function_ranks_;
  std::vector<Raw> items_;
  std::vector<RawField> fields_;
  std::vector<Key> keys_;
  KeyWatch watch_;
};

int base_pairs(lua_State* L);
int finish_pairs(lua_State* L, int status, lua_KContext context);
int base_next(lua_State* L);
/// The iterators that `pairs` gives to a `for`. Any other caller gets `next`.
int step_sequence(lua_State* L);
int step_cursor(lua_State* L);

}  // namespace moonstate::detail
