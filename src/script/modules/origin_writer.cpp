#include "script/modules/origin_writer.hpp"

#include "capture/state_traits.hpp"
#include "document/keys.hpp"
#include "script/runtime.hpp"
#include "vm/protect.hpp"

namespace moonstate::detail {
namespace {

/// Goes breadth first and in the order of `pairs`, so that the copies are made in the same order in every
/// run.
class OriginWriter {
 public:
  OriginWriter(lua_State* L, int record)
      : L_(L), runtime_(Runtime::of(L)), record_(record), base_(lua_gettop(L)) {
    for (int part = origin; part <= inner_spans; ++part) lua_newtable(L);
    if (lua_getmetatable(L, push_registry(L, Registry::walks)) != 0) lua_setmetatable(L, at(copies));
    runtime_.vm.stamps().catch_up(L);
    first_ = marker_of(record, key::first);
    for_each_entry(L, push_registry(L, Registry::modules), [&] {
      const int other = lua_gettop(L);
      if (!lua_istable(L, other) || marker_of(other, key::first) <= first_) return;
      for (const std::string_view marker : {key::first, key::last}) {
        lua_pushinteger(L, marker_of(other, marker));
        lua_rawseti(L, at(inner_spans), ++span_ends_);
      }
    });
    lua_settop(L, at(inner_spans));
  }

  void write(int value) {
    push_copy(value);
    set_raw_field(L_, at(origin), key::value);
    copy_globals();
    for (lua_Integer next = 1; next <= queued_; ++next, lua_settop(L_, at(inner_spans))) {
      const bool is_table = lua_rawgeti(L_, at(queue), next) == LUA_TTABLE;
      const int object = lua_gettop(L_);
      push_copy(object);
      is_table ? fill_table(object, object + 1) : fill_closure(object, object + 1);
    }
    for (const auto& [part, name] : {std::pair(copies, key::copies),
                                     {outside, key::outside},
                                     {metatables, key::metatables},
                                     {globals, key::globals}}) {
      lua_pushvalue(L_, at(part));
      set_raw_field(L_, at(origin), name);
    }
    lua_settop(L_, at(origin));
  }

 private:
  /// The tables that it keeps on the stack.
  enum Part : std::uint8_t { origin = 1, copies, outside, metatables, globals, boxes, queue, inner_spans };

  int at(Part part) const { return base_ + part; }

  lua_Integer age_of(const void* block) const {
    return static_cast<lua_Integer>(runtime_.vm.stamps().of(block) & ~Stamp::finalizable);
  }

  lua_Integer marker_of(int record, std::string_view marker) const {
    const lua_Integer age = raw_field(L_, record, marker) == LUA_TTABLE ? age_of(lua_topointer(L_, -1)) : 0;
    lua_pop(L_, 1);
    return age;
  }

  /// What a module that it required has made is in that one's origin.
  bool is_own(const void* block) const {
    const lua_Integer age = age_of(block);
    bool is_inside_other = false;
    for (lua_Integer end = 1; end <= span_ends_; ++end, lua_pop(L_, 1)) {
      lua_rawgeti(L_, at(inner_spans), end);
      if (lua_tointeger(L_, -1) < age) is_inside_other = !is_inside_other;
    }
    return age > first_ && !is_inside_other;
  }

  void set(Part part, int key, int value) const {
    lua_pushvalue(L_, key);
    lua_pushvalue(L_, value);
    lua_rawset(L_, at(part));
  }

  /// A scalar is its own copy. That of an object is a table, which is filled in its turn.
  void push_copy(int value) {
    const int type = lua_type(L_, value);
    lua_pushvalue(L_, value);
    if ((type < LUA_TTABLE && type != LUA_TLIGHTUSERDATA) || lua_rawget(L_, at(copies)) != LUA_TNIL) return;
    lua_pop(L_, 1);
    lua_newtable(L_);
    const int copy = lua_gettop(L_);
    set(copies, value, copy);
    const bool is_closure = type == LUA_TFUNCTION && lua_iscfunction(L_, value) == 0;
    const bool is_read = (type == LUA_TTABLE || is_closure) && is_own(lua_topointer(L_, value));
    lua_pushboolean(L_, is_read ? 0 : 1);
    if (is_closure || !is_read) set(outside, copy, copy + 1);
    lua_pushvalue(L_, value);
    if (is_read) lua_rawseti(L_, at(queue), ++queued_);
    lua_settop(L_, copy);
  }

  void copy_globals() {
    const int all = push_registry(L_, Registry::globals);
    const int transient = push_registry(L_, Registry::transient);
    raw_field(L_, record_, key::file);
    const auto names = guarded(L_, [&]() -> std::span<const std::string_view> {
      const auto file = runtime_.program->file(std::string(text_at(L_, -1)));
      if (!file || file->outline().empty()) return {};
      return file->outline()[0].assigned_globals;
    });
    for (const std::string_view name : names) {
      lua_settop(L_, transient);
      if (raw_field(L_, transient, name) != LUA_TNIL) continue;
      raw_field(L_, all, name);
      push_copy(lua_gettop(L_));
      set_raw_field(L_, at(globals), name);
    }
    lua_settop(L_, at(inner_spans));
  }

  void fill_table(int table, int copy) {
    if (lua_getmetatable(L_, table) != 0) {
      push_copy(copy + 1);
      set(metatables, copy, copy + 2);
      // When a weak table loses an entry is not the same in each run.
      if (raw_field(L_, copy + 1, "__mode") != LUA_TNIL) return;
    }
    const bool has_transients = push_transient_keys(L_, table);
    lua_newtable(L_);
    const int keys = lua_gettop(L_);
    const lua_Integer count = runtime_.key_order->store_sorted(L_, table, 0, keys, 1);
    for (lua_Integer i = 1; i <= count; ++i, lua_settop(L_, keys)) {
      lua_rawgeti(L_, keys, i);
      if (has_transients && is_transient_key(L_, keys - 1, keys + 1)) continue;
      lua_pushvalue(L_, keys + 1);
      lua_rawget(L_, table);
      push_copy(keys + 1);
      push_copy(keys + 2);
      lua_rawset(L_, copy);
    }
  }

  /// Closures that share an upvalue share its box.
  void fill_closure(int closure, int copy) {
    for (int number = 1; const char* name = lua_getupvalue(L_, closure, number);
         ++number, lua_settop(L_, copy)) {
      const void* cell = lua_upvalueid(L_, closure, number);
      if (!is_own(cell)) continue;
      if (lua_rawgetp(L_, at(boxes), cell) == LUA_TNIL) {
        lua_createtable(L_, 0, 1);
        push_copy(copy + 1);
        set_raw_field(L_, -2, key::value);
        lua_pushvalue(L_, -1);
        lua_rawsetp(L_, at(boxes), cell);
      }
      lua_setfield(L_, copy, name);
    }
  }

  lua_State* L_;
  Runtime& runtime_;
  int record_;
  int base_;
  lua_Integer first_ = 0;
  lua_Integer span_ends_ = 0;
  lua_Integer queued_ = 0;
};

}  // namespace

void push_origin(lua_State* L, int record, int value) {
  luaL_checkstack(L, 2 * LUA_MINSTACK, nullptr);
  OriginWriter(L, record).write(value);
}

}  // namespace moonstate::detail
