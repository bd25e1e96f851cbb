#include "script/bindings/host_functions.hpp"

#include "script/bindings/bound_calls.hpp"
#include "script/bindings/host_values.hpp"
#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

template <typename T>
const T& bound_upvalue(lua_State* L) {
  return *static_cast<const T*>(lua_touserdata(L, lua_upvalueindex(1)));
}

int call_bound(lua_State* L) { return call_overloads(L, bound_upvalue<Functions::value_type>(L)); }

/// Lua compares any two userdata by `__eq`.
int compare_bound(lua_State* L) {
  return call_overloads(L, bound_upvalue<Functions::value_type>(L), Misfit::give_false);
}

/// The second upvalue has each method, and for each property the address of its getter.
int index_object(lua_State* L) {
  lua_pushvalue(L, 2);
  const int found = lua_rawget(L, lua_upvalueindex(2));
  if (found == LUA_TFUNCTION) return 1;
  const auto* getter = static_cast<const Functions::value_type*>(lua_touserdata(L, -1));
  lua_pop(L, 1);
  if (getter != nullptr) return call_overloads(L, *getter);
  const Functions& methods = bound_upvalue<TypeBinding>(L).methods;
  const auto rest = methods.find("__index");
  return rest == methods.end() ? 0 : call_overloads(L, *rest, Misfit::give_nothing);
}

/// The second upvalue has the address of each setter.
int assign_to_object(lua_State* L) {
  lua_pushvalue(L, 2);
  lua_rawget(L, lua_upvalueindex(2));
  if (const auto* setter = static_cast<const Functions::value_type*>(lua_touserdata(L, -1))) {
    lua_copy(L, 3, 2);
    lua_settop(L, 2);
    return call_overloads(L, *setter);
  }
  lua_pop(L, 1);
  const auto& type = bound_upvalue<TypeBinding>(L);
  if (const auto rest = type.methods.find("__newindex"); rest != type.methods.end())
    return call_overloads(L, *rest);
  return luaL_error(L, "%s has no field '%s' that can be set", type.name.c_str(),
                    luaL_tolstring(L, 2, nullptr));
}

void push_bound(lua_State* L, const void* binding, lua_CFunction function, int more_upvalues = 0) {
  lua_pushlightuserdata(L, const_cast<void*>(binding));
  lua_insert(L, -1 - more_upvalues);
  lua_pushcclosure(L, function, 1 + more_upvalues);
}

void push_addresses(lua_State* L, const Functions& functions) {
  lua_newtable(L);
  for (const auto& function : functions) {
    lua_pushlightuserdata(L, const_cast<Functions::value_type*>(&function));
    set_raw_field(L, -2, function.first);
  }
}

void push_metatable(lua_State* L, const TypeBinding& type) {
  lua_newtable(L);
  const int metatable = lua_gettop(L);
  const int methods = metatable + 1;
  lua_newtable(L);
  for (const auto& method : type.methods) {
    push_bound(L, &method, method.first == "__eq" ? compare_bound : call_bound);
    set_raw_field(L, method.first.starts_with("__") ? metatable : methods, method.first);
  }
  push_addresses(L, type.getters);
  copy_entries(L, methods, methods + 1);
  push_bound(L, &type, index_object, 1);
  lua_setfield(L, metatable, "__index");
  lua_setfield(L, metatable, "methods");
  push_addresses(L, type.setters);
  push_bound(L, &type, assign_to_object, 1);
  lua_setfield(L, metatable, "__newindex");
  lua_pushcfunction(L, HostObjects::finalize);
  lua_setfield(L, metatable, "__gc");
  for (const char* field : {"__name", "__metatable"}) {
    push_text(L, type.name);
    lua_setfield(L, metatable, field);
  }
}

}  // namespace

void shorten_method_lookups(lua_State* L) {
  for (const auto& type : Runtime::of(L).world.options().bindings.types()) {
    if (!type.second.getters.empty() || type.second.methods.contains("__index")) continue;
    lua_rawgetp(L, LUA_REGISTRYINDEX, &type);
    lua_getfield(L, -1, "methods");
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
  }
}

void open_bindings(lua_State* L) {
  const Bindings& bindings = Runtime::of(L).world.options().bindings;
  const int top = lua_gettop(L);
  for (const auto& type : bindings.types()) {
    push_metatable(L, type.second);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &type);
    lua_settop(L, top);
  }
  const int loaded = push_registry(L, Registry::loaded);
  for (const auto& [name, module] : bindings.modules()) {
    if (name.empty()) {
      push_registry(L, Registry::base);
    } else {
      luaL_getsubtable(L, loaded, name.c_str());
    }
    for (const auto& function : module.functions) {
      push_bound(L, &function, call_bound);
      set_raw_field(L, -2, function.first);
    }
    for (const auto& [key, constant] : module.constants) {
      push_data(L, constant);
      set_raw_field(L, -2, key);
    }
    lua_pop(L, 1);
  }
  lua_settop(L, top);
}

}  // namespace moonstate::detail
