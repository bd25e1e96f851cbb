#include "debug/variables.hpp"

#include <fmt/format.h>

#include "base/fail.hpp"
#include "script/library/environment.hpp"

namespace moonstate::detail {
namespace {

/// A list of children has each one's key, whether that is only a name, and its value.
enum ChildPart : lua_Integer { child_key = 1, child_is_named, child_value };

/// Pops a key and a value.
void add_child(lua_State* L, int list, bool is_named) {
  lua_createtable(L, child_value, 0);
  lua_insert(L, -3);
  lua_rawseti(L, -3, child_value);
  lua_rawseti(L, -2, child_key);
  lua_pushboolean(L, is_named ? 1 : 0);
  lua_rawseti(L, -2, child_is_named);
  lua_rawseti(L, list, static_cast<lua_Integer>(lua_rawlen(L, list)) + 1);
}

/// Pushes the list for the value at an index.
void push_children(lua_State* L, int value) {
  lua_newtable(L);
  const int list = lua_gettop(L);
  if (lua_istable(L, value)) {
    is_environment(L, value) ? push_visible_globals(L, value) : lua_pushvalue(L, value);
    lua_newtable(L);
    const lua_Integer count = Runtime::of(L).key_order.value().store_sorted(L, list + 1, 0, list + 2, 1);
    for (lua_Integer i = 1; i <= count; ++i) {
      lua_rawgeti(L, list + 2, i);
      lua_pushvalue(L, -1);
      lua_rawget(L, list + 1);
      add_child(L, list, false);
    }
  }
  for (int number = 1; const char* name = lua_isfunction(L, value) && lua_iscfunction(L, value) == 0
                                              ? lua_getupvalue(L, value, number)
                                              : nullptr;
       ++number) {
    lua_pushstring(L, name);
    lua_insert(L, -2);
    std::string_view(name) == "_ENV" ? lua_pop(L, 2) : add_child(L, list, true);
  }
  if (lua_istable(L, value) && !is_environment(L, value) && lua_getmetatable(L, value) != 0) {
    lua_pushliteral(L, "<metatable>");
    lua_insert(L, -2);
    add_child(L, list, true);
  }
  lua_settop(L, list);
}

std::size_t count_children(lua_State* L, int value) {
  push_children(L, lua_absindex(L, value));
  const std::size_t count = lua_rawlen(L, -1);
  lua_pop(L, 1);
  return count;
}

/// Leaves on the main thread the value after some of a place's steps, or nil for a call; and the list of its
/// children.
void push_place(Scope& scope, const Debugger::Place& place, std::size_t steps) {
  const int count = place.start == Debugger::Place::Start::expression ? scope.evaluate(place.expression) : 0;
  const auto work = [&](lua_State* L) {
    if (place.start == Debugger::Place::Start::globals) push_registry(L, Registry::globals);
    lua_settop(L, 1);
    push_children(L, 1);
    const bool is_of_call =
        (place.start == Debugger::Place::Start::locals || place.start == Debugger::Place::Start::upvalues) &&
        scope.call;
    for (int pair = 0, pairs = is_of_call ? push_variables(L, *scope.call,
                                                           place.start == Debugger::Place::Start::upvalues)
                                          : 0;
         pair < pairs; ++pair) {
      lua_pushvalue(L, 3 + 2 * pair);
      lua_pushvalue(L, 4 + 2 * pair);
      add_child(L, 2, true);
    }
    for (const std::size_t step : std::span(place.steps).first(steps)) {
      if (lua_rawgeti(L, 2, static_cast<lua_Integer>(step) + 1) == LUA_TNIL)
        fail("that value is not there now");
      lua_rawgeti(L, -1, child_value);
      lua_replace(L, 1);
      lua_settop(L, 1);
      push_children(L, 1);
    }
    lua_settop(L, 2);
  };
  protect(scope.realm().L(), work, count, 2);
}

/// From how Lua would spell the key.
std::string name_of_key(const std::string& spelt, bool is_named) {
  const bool is_word =
      spelt.size() > 2 && spelt[0] == '"' &&
      spelt.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", 1) ==
          spelt.size() - 1 &&
      spelt[1] > '9';
  return is_named || is_word ? spelt.substr(1, spelt.size() - 2) : "[" + spelt + "]";
}

}  // namespace

Debugger::Variable inspect_place(Scope& scope, const Debugger::Place& place) {
  const bool is_whole = place.start == Debugger::Place::Start::expression && place.steps.empty();
  int count = is_whole ? scope.evaluate(place.expression) : 1;
  if (!is_whole) push_place(scope, place, place.steps.size());
  lua_State* main = scope.realm().L();
  if (!is_whole) lua_pop(main, 1);
  if (count == 0) return {place.expression, "nil", "nil"};
  Debugger::Variable variable{place.expression, "", luaL_typename(main, -count)};
  protect(
      main, [&](lua_State* L) { variable.children = count_children(L, 1); }, count, count);
  variable.value = write_out(scope.realm(), count);
  return variable;
}

std::vector<Debugger::Variable> list_children(Scope& scope, const Debugger::Place& place, std::size_t first,
                                              std::size_t count) {
  push_place(scope, place, place.steps.size());
  lua_State* main = scope.realm().L();
  const std::size_t all = lua_rawlen(main, -1);
  // Each takes two slots of a stack.
  constexpr std::size_t most_at_once = 100'000;
  first = std::min(first, all);
  std::vector<Debugger::Variable> children(std::min({count, all - first, most_at_once}));
  std::vector<bool> is_named(children.size());
  const int values = 2 * static_cast<int>(children.size());
  if (lua_checkstack(main, values + LUA_MINSTACK) == 0) fail("not enough memory");
  const auto work = [&](lua_State* L) {
    luaL_checkstack(L, values + LUA_MINSTACK, nullptr);
    for (std::size_t i = 0; i < children.size(); ++i) {
      lua_rawgeti(L, 2, static_cast<lua_Integer>(first + i) + 1);
      lua_replace(L, 1);
      is_named[i] = (lua_rawgeti(L, 1, child_is_named), lua_toboolean(L, -1)) != 0;
      lua_pop(L, 1);
      lua_rawgeti(L, 1, child_key);
      lua_rawgeti(L, 1, child_value);
      children[i].type = luaL_typename(L, -1);
      children[i].children = count_children(L, -1);
    }
  };
  protect(main, work, 2, values);
  const std::vector<std::string> texts = write_each(scope.realm(), values, 1);
  for (std::size_t i = 0; i < children.size(); ++i) {
    children[i].name = name_of_key(texts[2 * i], is_named[i]);
    children[i].value = texts[2 * i + 1];
  }
  return children;
}

std::pair<Spot, std::string> spot_of_place(Scope& scope, const Debugger::Place& place) {
  if (place.steps.empty()) return {Spot::of_path(scope, place.expression, false), place.expression};
  Debugger::Place parent = place;
  parent.steps.pop_back();
  const std::vector<Debugger::Variable> own = list_children(scope, parent, place.steps.back(), 1);
  if (own.empty()) fail("that value is not there now");
  if (parent.steps.empty() &&
      (place.start == Debugger::Place::Start::locals || place.start == Debugger::Place::Start::upvalues))
    return {Spot::of_path(scope, own[0].name, false), own[0].name};
  push_place(scope, place, parent.steps.size());
  const auto push_key = [&](lua_State* L) {
    lua_rawgeti(L, 2, static_cast<lua_Integer>(place.steps.back()) + 1);
    if (lua_rawgeti(L, 3, child_is_named), lua_toboolean(L, -1) != 0)
      fail("only a variable or a table's field can be watched");
    lua_pushvalue(L, 1);
    lua_rawgeti(L, 3, child_key);
  };
  protect(scope.realm().L(), push_key, 2, 2);
  return {Spot::of_field(scope.realm()), own[0].name};
}

}  // namespace moonstate::detail
