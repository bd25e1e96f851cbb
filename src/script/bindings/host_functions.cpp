#include "script/bindings/host_functions.hpp"

#include "common/fail.hpp"
#include "script/bindings/host_values.hpp"
#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

bool fits(lua_State* L, int index, const Parameter& parameter) {
  using enum Parameter::Kind;
  const int type = lua_type(L, index);
  if (parameter.is_optional && type <= LUA_TNIL) return true;
  switch (parameter.kind) {
    case boolean: return type == LUA_TBOOLEAN;
    case number: return type == LUA_TNUMBER;
    case string: return type == LUA_TSTRING;
    case handle: return type > LUA_TNIL;
    case data: return parameter.type == typeid(nlohmann::json) || type == LUA_TTABLE;
    case integer: {
      int is_whole = 0;
      const lua_Integer value = lua_tointegerx(L, index, &is_whole);
      return type == LUA_TNUMBER && is_whole != 0 && value >= parameter.least && value <= parameter.most;
    }
    case object: {
      const HostObjects::Entry* entry = Runtime::of(L).objects.at(L, index);
      return entry != nullptr && entry->type->first == parameter.type;
    }
    default: return true;
  }
}

std::size_t fitting_arguments(lua_State* L, const Overload& overload) {
  std::size_t count = 0;
  while (count < overload.parameters.size() &&
         fits(L, static_cast<int>(count) + 1, overload.parameters[count]))
    ++count;
  return count;
}

/// Null if none fits. One that takes every argument is preferred to one that ignores some.
const Overload* choose_overload(lua_State* L, const Overloads& overloads) {
  const Overload* chosen = nullptr;
  for (const Overload& overload : overloads) {
    if (fitting_arguments(L, overload) != overload.parameters.size()) continue;
    if (overload.parameters.size() >= static_cast<std::size_t>(lua_gettop(L))) return &overload;
    if (chosen == nullptr) chosen = &overload;
  }
  return chosen;
}

[[noreturn]] void fail_for_arguments(lua_State* L, const Overloads& overloads, std::string_view name) {
  const Runtime& runtime = Runtime::of(L);
  std::size_t at = 0;
  for (const Overload& overload : overloads) at = std::max(at, fitting_arguments(L, overload));
  const int index = static_cast<int>(at) + 1;
  std::string expected;
  for (const Overload& overload : overloads) {
    if (fitting_arguments(L, overload) != at) continue;
    const Parameter& parameter = overload.parameters[at];
    std::string type = type_name(runtime.world.options().bindings, parameter);
    if (parameter.kind == Parameter::Kind::integer && lua_isinteger(L, index) != 0)
      type += fmt::format(" from {} to {}", parameter.least, parameter.most);
    if (expected.find(type) == std::string::npos) expected += (expected.empty() ? "" : " or ") + type;
  }
  const HostObjects::Entry* entry = runtime.objects.at(L, index);
  fail("bad argument #{} to '{}' ({} expected, got {})", index, name, expected,
       entry != nullptr ? entry->type->second.name : luaL_typename(L, index));
}

int call_overloads(lua_State* L, const Overloads& overloads, std::string_view name) {
  return guarded(L, [&] {
    if (lua_checkstack(L, LUA_MINSTACK) == 0) fail("not enough memory");
    const Overload* overload = choose_overload(L, overloads);
    // Lua compares any two userdata by `__eq`.
    if (overload == nullptr && name == "__eq") return push_values(L, {false});
    if (overload == nullptr) fail_for_arguments(L, overloads, name);
    Values results;
    try {
      overload->invoke({L, results, name});
    } catch (const std::exception&) {
      throw;
    } catch (...) {
      // No Lua error can start in there, so this is the host's own.
      fail("'{}' threw an exception that is no std::exception", name);
    }
    return push_values(L, results);
  });
}

template <typename T>
const T& bound_upvalue(lua_State* L) {
  return *static_cast<const T*>(lua_touserdata(L, lua_upvalueindex(1)));
}

int call_bound(lua_State* L) {
  const auto& [name, overloads] = bound_upvalue<Functions::value_type>(L);
  return call_overloads(L, overloads, name);
}

/// The second upvalue is the table of methods.
int index_object(lua_State* L) {
  const auto& type = bound_upvalue<TypeBinding>(L);
  if (lua_type(L, 2) == LUA_TSTRING) {
    lua_pushvalue(L, 2);
    if (lua_rawget(L, lua_upvalueindex(2)) != LUA_TNIL) return 1;
    lua_pop(L, 1);
    if (const auto getter = type.getters.find(text_at(L, 2)); getter != type.getters.end())
      return call_overloads(L, getter->second, getter->first);
  }
  const auto rest = type.methods.find("__index");
  if (rest == type.methods.end() || choose_overload(L, rest->second) == nullptr) return 0;
  return call_overloads(L, rest->second, rest->first);
}

int assign_to_object(lua_State* L) {
  const auto& type = bound_upvalue<TypeBinding>(L);
  if (const auto setter = type.setters.find(text_at(L, 2)); setter != type.setters.end()) {
    lua_remove(L, 2);
    return call_overloads(L, setter->second, setter->first);
  }
  if (const auto rest = type.methods.find("__newindex"); rest != type.methods.end())
    return call_overloads(L, rest->second, rest->first);
  return luaL_error(L, "%s has no field '%s' that can be set", type.name.c_str(),
                    luaL_tolstring(L, 2, nullptr));
}

void push_bound(lua_State* L, const void* binding, lua_CFunction function, int more_upvalues = 0) {
  lua_pushlightuserdata(L, const_cast<void*>(binding));
  lua_insert(L, -1 - more_upvalues);
  lua_pushcclosure(L, function, 1 + more_upvalues);
}

void push_metatable(lua_State* L, const TypeBinding& type) {
  lua_newtable(L);
  const int metatable = lua_gettop(L);
  const int methods = metatable + 1;
  lua_newtable(L);
  for (const auto& method : type.methods) {
    push_bound(L, &method, call_bound);
    set_raw_field(L, method.first.starts_with("__") ? metatable : methods, method.first);
  }
  lua_pushvalue(L, methods);
  lua_setfield(L, metatable, "methods");
  push_bound(L, &type, index_object, 1);
  lua_setfield(L, metatable, "__index");
  push_bound(L, &type, assign_to_object);
  lua_setfield(L, metatable, "__newindex");
  lua_pushcfunction(L, HostObjects::finalize);
  lua_setfield(L, metatable, "__gc");
  for (const char* field : {"__name", "__metatable"}) {
    push_text(L, type.name);
    lua_setfield(L, metatable, field);
  }
}

}  // namespace

std::string type_name(const Bindings& bindings, const Parameter& parameter) {
  constexpr std::array names = {"boolean", "integer", "number", "string", "table", "any", "userdata", "any"};
  const auto bound = bindings.types().find(parameter.type);
  if (bound != bindings.types().end()) return bound->second.name;
  return parameter.type == typeid(nlohmann::json) ? "any"
                                                  : names.at(static_cast<std::size_t>(parameter.kind));
}

void open_bindings(lua_State* L) {
  const Bindings& bindings = Runtime::of(L).world.options().bindings;
  const int metatables = push_kept(L, Kept::metatables);
  for (const auto& type : bindings.types()) {
    push_metatable(L, type.second);
    lua_rawsetp(L, metatables, &type);
  }
  const int loaded = push_kept(L, Kept::loaded);
  for (const auto& [name, module] : bindings.modules()) {
    if (name.empty()) {
      push_kept(L, Kept::base);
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
  lua_pop(L, 2);
}

void Call::refuse(int index, const Error& cause) const {
  fail("bad argument #{} to '{}' ({})", index, name, cause.what());
}
bool Call::is_nil(int index) const { return lua_isnoneornil(L, index); }
bool Call::boolean(int index) const { return lua_toboolean(L, index) != 0; }
std::int64_t Call::integer(int index) const { return lua_tointeger(L, index); }
double Call::number(int index) const { return lua_tonumber(L, index); }
std::string_view Call::text(int index) const { return text_at(L, index); }
nlohmann::json Call::data(int index) const { return is_nil(index) ? nlohmann::json() : data_at(L, index); }
Handle Call::handle(int index) const { return handle_at(L, index); }
Value Call::value(int index) const { return value_at(L, index); }
void* Call::object(int index) const { return Runtime::of(L).objects.at(L, index)->pointer.get(); }

}  // namespace moonstate::detail
