#include "capture/state_traits.hpp"

#include <algorithm>

#include "vm/layout/inspector.hpp"

namespace moonstate::detail {

bool push_transient_keys(lua_State* L, int table) {
  if (lua_getmetatable(L, table) == 0) {
    lua_pushnil(L);
    return false;
  }
  raw_field(L, -1, transient_key);
  lua_remove(L, -2);
  return lua_istable(L, -1);
}

bool is_transient_key(lua_State* L, int list, int key) {
  if (lua_type(L, key) != LUA_TSTRING) return false;
  lua_pushvalue(L, key);
  lua_rawget(L, list);
  const bool is_listed = lua_toboolean(L, -1) != 0;
  lua_pop(L, 1);
  return is_listed;
}

void read_permanents(lua_State* L, const Inspector& inspector, int index,
                     std::vector<Permanent>& permanents) {
  for_each_entry(L, index, [&] {
    if (lua_type(L, -2) != LUA_TSTRING) return;
    const Raw value = inspector.at(-1);
    permanents.push_back({std::string(text_at(L, -2)), value, lua_tocfunction(L, -1)});
  });
  std::ranges::sort(permanents, {}, &Permanent::name);
}

const Permanent* StateTraits::find_permanent(std::string_view name) const {
  const auto found = std::ranges::lower_bound(permanents, name, std::less<>(), &Permanent::name);
  return found != permanents.end() && found->name == name ? &*found : nullptr;
}

const HostTable* StateTraits::find_host_table(std::string_view name) const {
  const auto found = std::ranges::lower_bound(host_tables, name, std::less<>(), &HostTable::name);
  return found != host_tables.end() && found->name == name ? &*found : nullptr;
}

bool StateTraits::is_external(std::string_view name) const {
  for (std::size_t end = name.size(); !external_paths.empty() && end != 0 && end != std::string_view::npos;
       end = name.find_last_of("./", end - 1)) {
    if (external_paths.contains(name.substr(0, end))) return true;
  }
  return false;
}

bool StateTraits::is_external(const HostTable& host) const {
  const auto first = std::ranges::lower_bound(permanents, "(external).", std::less<>(), &Permanent::name);
  const auto end = std::ranges::lower_bound(permanents, "(external)/", std::less<>(), &Permanent::name);
  return is_external(host.name) || std::any_of(first, end, [&](const Permanent& permanent) {
           return permanent.value.bits == host.table.bits;
         });
}

const Resumable* StateTraits::find_resumable(lua_CFunction function) const {
  const auto found = std::ranges::find(resumables, function, &Resumable::function);
  return found == resumables.end() ? nullptr : &*found;
}

const Continuation* StateTraits::find_continuation(lua_KFunction function) const {
  const auto found = std::ranges::find(continuations, function, &Continuation::function);
  return found == continuations.end() ? nullptr : &*found;
}

bool StateTraits::save_object(const HeapView& /*heap*/, Raw /*userdata*/, Graph& graph, NodeId id) const {
  define_refused(graph, id, {"it is a userdata that has no name", "list it among the permanents"});
  return false;
}

Refusal StateTraits::explain_nameless(std::string_view /*chunk_name*/) const {
  return {"it is a function that has no name", "list it among the permanents"};
}

}  // namespace moonstate::detail
