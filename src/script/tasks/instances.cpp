#include "script/tasks/instances.hpp"

#include <algorithm>

#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

enum InstanceSlot : std::uint8_t {
  wanted_class = 1,
  met_objects,
  object_queue,
  class_verdicts,
  found_objects,
  present_object
};

/// Pops a value, and has it visited if it is an object that has not been.
void meet_object(lua_State* L) {
  if (lua_type(L, -1) >= LUA_TTABLE) {
    lua_pushvalue(L, -1);
    if (lua_rawget(L, met_objects) == LUA_TNIL) {
      lua_pushvalue(L, -2);
      lua_pushboolean(L, 1);
      lua_rawset(L, met_objects);
      lua_pushvalue(L, -2);
      lua_rawseti(L, object_queue, static_cast<lua_Integer>(lua_rawlen(L, object_queue)) + 1);
    }
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

void meet_locals(lua_State* L, lua_State* thread) {
  if (thread == L || lua_checkstack(thread, 2) == 0) return;
  lua_Debug frame;
  for (int level = 0; lua_getstack(thread, level, &frame) != 0; ++level) {
    lua_getinfo(thread, "f", &frame);
    lua_xmove(thread, L, 1);
    meet_object(L);
    // The varargs count down.
    for (const int step : {1, -1}) {
      for (int place = step; lua_getlocal(thread, &frame, place) != nullptr; place += step) {
        lua_xmove(thread, L, 1);
        meet_object(L);
      }
    }
  }
}

void meet_contents(lua_State* L) {
  const int type = lua_type(L, present_object);
  if (lua_getmetatable(L, present_object) != 0) meet_object(L);
  if (type == LUA_TTHREAD) meet_locals(L, lua_tothread(L, present_object));
  for (int place = 1; type == LUA_TFUNCTION && lua_getupvalue(L, present_object, place) != nullptr; ++place)
    meet_object(L);
  for (int place = 1; type == LUA_TUSERDATA && lua_getiuservalue(L, present_object, place) != LUA_TNONE;
       ++place)
    meet_object(L);
  if (type != LUA_TTABLE) return;
  for_each_entry(L, present_object, [&] {
    meet_object(L);
    lua_pushvalue(L, -1);
    meet_object(L);
  });
}

/// Whether the metatable on top, or one that its `__index` and metatables lead to, is the class.
bool leads_to_class(lua_State* L) {
  constexpr int longest = 32;
  luaL_checkstack(L, 2 * longest + LUA_MINSTACK, nullptr);
  const int first = lua_gettop(L);
  lua_pushvalue(L, first);
  if (lua_rawget(L, class_verdicts) != LUA_TNIL) return lua_toboolean(L, -1) != 0;
  lua_pop(L, 1);
  bool is_found = false;
  for (int at = first; !is_found && at <= std::min(lua_gettop(L), first + longest); ++at) {
    is_found = lua_rawequal(L, at, wanted_class) != 0;
    if (raw_field(L, at, "__index") != LUA_TTABLE || lua_rawequal(L, at, -1) != 0) lua_pop(L, 1);
    lua_getmetatable(L, at);
  }
  lua_settop(L, first);
  lua_pushboolean(L, is_found ? 1 : 0);
  lua_rawset(L, class_verdicts);
  return is_found;
}

}  // namespace

int game_instances(lua_State* L) {
  luaL_checktype(L, wanted_class, LUA_TTABLE);
  lua_settop(L, wanted_class);
  while (lua_gettop(L) < found_objects) lua_newtable(L);
  for (const Registry root : {Registry::globals, Registry::file_envs, Registry::module_env, Registry::loaded,
                              Registry::shared, Registry::kept, Registry::held, Registry::tasks}) {
    push_registry(L, root);
    meet_object(L);
  }
  for (lua_Integer next = 1; lua_rawgeti(L, object_queue, next) != LUA_TNIL;
       ++next, lua_settop(L, found_objects)) {
    meet_contents(L);
    lua_settop(L, present_object);
    // A subclass is no instance.
    if (!lua_istable(L, present_object) || raw_field(L, present_object, "__index") != LUA_TNIL) continue;
    if (lua_getmetatable(L, present_object) == 0 || !leads_to_class(L)) continue;
    lua_pushvalue(L, present_object);
    lua_pushboolean(L, 1);
    lua_rawset(L, found_objects);
  }
  lua_newtable(L);
  Runtime::of(L).key_order.value().store_sorted(L, found_objects, 0, lua_gettop(L), 1);
  return 1;
}

}  // namespace moonstate::detail
