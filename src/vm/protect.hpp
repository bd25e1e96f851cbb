#pragma once

#include <exception>
#include <moonstate/detail/lua.hpp>
#include <string>
#include <string_view>

// Lua's errors may longjmp, so no object with a destructor may live across a call that can raise. Work that
// needs such objects keeps them outside `protect`, or in members.
namespace moonstate::detail {

void run_protected(lua_State* L, void (*work)(lua_State*, void*), void* context, int arguments, int results);

/// Runs `work(L)` where it may raise or throw; either leaves as an exception. It sees the top `arguments`
/// values as its stack, and its own top `results` values replace them.
template <typename Work>
void protect(lua_State* L, Work work, int arguments = 0, int results = 0) {
  run_protected(
      L, [](lua_State* state, void* context) { (*static_cast<Work*>(context))(state); }, &work, arguments,
      results);
}

/// Pushes text, or else a fixed message if memory runs out. Never raises.
void push_message(lua_State* L, std::string_view text) noexcept;

/// For a C function that uses C++: a std::exception from `work` becomes a Lua error once it has unwound.
/// Nothing else is caught, since a Lua built as C++ throws its own errors and yields.
template <typename Work>
auto guarded(lua_State* L, Work work) {
  try {
    return work();
  } catch (const std::exception& error) {
    push_message(L, error.what());
  }
  luaL_where(L, 1);
  lua_insert(L, -2);
  lua_concat(L, 2);
  lua_error(L);
  return decltype(work())();
}

/// A table in the registry that lasts as long as this object, across protected calls.
class ScratchTable {
 public:
  explicit ScratchTable(lua_State* L) : L_(L) {}
  ScratchTable(const ScratchTable&) = delete;
  ScratchTable& operator=(const ScratchTable&) = delete;
  ~ScratchTable();

  /// Leaves the table to go when the state closes.
  void release() { L_ = nullptr; }
  /// Makes it at first use, with room for `size` items. May raise.
  void push(lua_State* L, int size = 0);

 private:
  lua_State* L_;
  bool made_ = false;
};

/// To the kilobyte. Never raises.
inline std::size_t heap_size(lua_State* L) {
  const int kilobytes = lua_gc(L, LUA_GCCOUNT);
  return kilobytes < 0 ? 0 : static_cast<std::size_t>(kilobytes) << 10;
}

inline void push_text(lua_State* L, std::string_view text) { lua_pushlstring(L, text.data(), text.size()); }

/// Pushes the string that `make` returns. Neither its exception nor a lack of memory skips a destructor.
template <typename Make>
std::string_view push_made_text(lua_State* L, Make make) {
  guarded(L, [&] {
    const std::string text = make();
    protect(
        L, [&](lua_State* inner) { push_text(inner, text); }, 0, 1);
  });
  return {lua_tostring(L, -1), lua_rawlen(L, -1)};
}

/// Empty unless the value is a string. Never raises.
inline std::string_view text_at(lua_State* L, int index) {
  std::size_t size = 0;
  const char* text = lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, &size) : "";
  return {text, size};
}

/// `lua_getfield` and `lua_setfield`, without metamethods.
inline int raw_field(lua_State* L, int table, std::string_view key) {
  table = lua_absindex(L, table);
  push_text(L, key);
  return lua_rawget(L, table);
}
inline void set_raw_field(lua_State* L, int table, std::string_view key) {
  table = lua_absindex(L, table);
  push_text(L, key);
  lua_insert(L, -2);
  lua_rawset(L, table);
}

/// Calls `visit` for each entry, with the key at -2 and the value at -1; it may leave more above them.
template <typename Visit>
void for_each_entry(lua_State* L, int table, Visit visit) {
  table = lua_absindex(L, table);
  const int top = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, table) != 0; lua_settop(L, top + 1)) visit();
}

/// `to` is no relative index.
inline void copy_entries(lua_State* L, int from, int to) {
  for_each_entry(L, from, [&] {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    lua_rawset(L, to);
  });
}

inline void clear_table(lua_State* L, int table) {
  table = lua_absindex(L, table);
  for_each_entry(L, table, [&] {
    lua_pushvalue(L, -2);
    lua_pushnil(L);
    lua_rawset(L, table);
  });
}

}  // namespace moonstate::detail
