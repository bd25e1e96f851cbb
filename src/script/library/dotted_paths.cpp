#include "script/library/dotted_paths.hpp"

#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

/// Pushes the table in which a path starts, and returns how long its first name is.
std::size_t push_start_of(lua_State* L, std::string_view& path) {
  constexpr std::string_view registry = "(registry).";
  if (path.starts_with(registry)) {
    path.remove_prefix(registry.size());
    lua_pushvalue(L, LUA_REGISTRYINDEX);
    return path.size();
  }
  const std::size_t first_dot = std::min(path.find('.'), path.size());
  const int globals = push_registry(L, Registry::globals);
  // The name of a module may have dots.
  for (std::size_t end = path.size(); end != std::string_view::npos && end != 0;
       end = path.rfind('.', end - 1), lua_settop(L, globals)) {
    if (end == first_dot && raw_field(L, globals, path.substr(0, end)) != LUA_TNIL) break;
    if (raw_field(L, push_registry(L, Registry::loaded), path.substr(0, end)) == LUA_TNIL) continue;
    lua_copy(L, -2, globals);
    lua_settop(L, globals);
    return end;
  }
  lua_settop(L, globals);
  return first_dot;
}

}  // namespace

std::string_view push_holder_of(lua_State* L, std::string_view path) {
  for (std::size_t end = push_start_of(L, path); end < path.size();
       end = std::min(path.find('.'), path.size())) {
    if (lua_istable(L, -1)) {
      raw_field(L, -1, path.substr(0, end));
      lua_remove(L, -2);
    }
    path.remove_prefix(end + 1);
  }
  if (lua_istable(L, -1)) return path;
  lua_pop(L, 1);
  lua_pushnil(L);
  return path;
}

}  // namespace moonstate::detail
