#include "script/bindings/host_values.hpp"

#include <algorithm>
#include <atomic>
#include <unordered_set>

#include "base/fail.hpp"
#include "script/runtime.hpp"

namespace moonstate {
namespace detail {
namespace {

using nlohmann::json;

constexpr std::size_t deepest_data = 200;
/// The member of an object that holds, in decimal, the integer keys of a table that is no array.
constexpr const char* integer_keys = "$integers";

/// Moves the entries of the table on top into the one below it, and pops it.
void spread_integer_keys(lua_State* L) {
  const int table = lua_gettop(L) - 1;
  luaL_checkstack(L, 4, "the data is too deep");
  for_each_entry(L, -1, [&] {
    lua_pushinteger(L, lua_tointeger(L, -2));
    lua_insert(L, -2);
    lua_rawset(L, table);
  });
  lua_pop(L, 1);
}

/// An empty table, for an array or an object.
void push_shallow(lua_State* L, const json& data) {
  if (data.is_boolean()) return lua_pushboolean(L, data.get<bool>() ? 1 : 0);
  if (data.is_number_integer() && (!data.is_number_unsigned() || data.get<std::uint64_t>() <= INT64_MAX))
    return lua_pushinteger(L, data.get<lua_Integer>());
  if (data.is_number()) return lua_pushnumber(L, data.get<double>());
  if (data.is_string()) return push_text(L, data.get_ref<const std::string&>());
  if (data.is_binary())
    return push_text(L, {reinterpret_cast<const char*>(data.get_binary().data()), data.get_binary().size()});
  if (!data.is_structured()) return lua_pushnil(L);
  const auto size = static_cast<int>(data.size());
  lua_createtable(L, data.is_array() ? size : 0, data.is_array() ? 0 : size);
}

/// Why it is no plain data, or null.
const char* read_shallow(lua_State* L, json& into) {
  switch (lua_type(L, -1)) {
    case LUA_TNIL: into = nullptr; break;
    case LUA_TBOOLEAN: into = lua_toboolean(L, -1) != 0; break;
    case LUA_TNUMBER:
      into = lua_isinteger(L, -1) != 0 ? json(lua_tointeger(L, -1)) : json(lua_tonumber(L, -1));
      break;
    case LUA_TSTRING: into = text_at(L, -1); break;
    case LUA_TTABLE:
      if (const lua_Integer length = sequence_length(L, lua_gettop(L)); length >= 0) {
        into = json::array_t(static_cast<std::size_t>(length));
      } else {
        into = json::object();
      }
      break;
    case LUA_TFUNCTION: return "a function";
    case LUA_TTHREAD: return "a coroutine";
    default: return "a host object";
  }
  return nullptr;
}

/// Why it is no plain data, or null. Unless `is_exact`, it passes over metatables and copies shared tables.
const char* read_data(lua_State* L, int index, json& data, bool is_exact, Keys keys = Keys::of_json) {
  if (lua_checkstack(L, 2 * deepest_data + LUA_MINSTACK) == 0) fail("not enough memory");
  const int top = lua_gettop(L);
  lua_pushvalue(L, index);
  // For each of these the stack holds the table and the key that was read last. Nothing here raises.
  std::vector<std::pair<json*, const void*>> open;
  std::unordered_set<const void*> seen;
  // A chain of shared tables doubles at each link.
  constexpr std::size_t most_copies = 1 << 20;
  std::size_t copies = 0;
  const char* obstacle = read_shallow(L, data);
  for (json* last = &data; obstacle == nullptr;) {
    if (last != nullptr && last->is_structured()) {
      const void* table = lua_topointer(L, -1);
      if (!seen.insert(table).second) {
        if (is_exact || ++copies > most_copies) obstacle = "too many references to the same tables";
        if (std::ranges::any_of(open, [&](const auto& outer) { return outer.second == table; }))
          obstacle = "a cycle";
      }
      if (is_exact && lua_getmetatable(L, -1) != 0) obstacle = "a metatable";
      if (open.size() == deepest_data) obstacle = "tables more than 200 deep";
      open.emplace_back(last, table);
      lua_pushnil(L);
    } else {
      lua_pop(L, 1);
    }
    if (open.empty() || obstacle != nullptr) break;
    json& container = *open.back().first;
    if (lua_next(L, -2) == 0) {
      open.pop_back();
      last = nullptr;
    } else if (container.is_object() && keys == Keys::any_integers && lua_isinteger(L, -2) != 0) {
      last = &container[integer_keys][std::to_string(lua_tointeger(L, -2))];
      obstacle = read_shallow(L, *last);
    } else if (container.is_object() && text_at(L, -2) == integer_keys) {
      obstacle = "the key \"$integers\", which stands for integer keys";
    } else if (container.is_object() && lua_type(L, -2) != LUA_TSTRING) {
      obstacle = keys == Keys::any_integers ? "a key that is neither a string nor an integer"
                                            : "a table that is no array and has a key that is no string";
    } else {
      last = container.is_object() ? &container[std::string(text_at(L, -2))]
                                   : &container[static_cast<std::size_t>(lua_tointeger(L, -2) - 1)];
      obstacle = read_shallow(L, *last);
    }
  }
  lua_settop(L, top);
  return obstacle;
}

/// Pushes nil if the handle is outdated, or is another state's.
bool push_anchored(lua_State* L, const Anchor* anchor) {
  if (lua_checkstack(L, 2) == 0) fail("not enough memory");
  push_registry(L, Registry::handles);
  lua_rawgeti(L, -1, anchor == nullptr ? 0 : -anchor->id);
  lua_remove(L, -2);
  return !lua_isnil(L, -1);
}

}  // namespace

void push_data(lua_State* L, const json& data) {
  if (lua_checkstack(L, 1) == 0) fail("not enough memory");
  if (data.is_number() || data.is_boolean() || data.is_null()) return push_shallow(L, data);
  struct Open {
    json::const_iterator at, end;
    lua_Integer position;
  };
  std::vector<Open> open;
  const auto fill = [&](lua_State* inner) {
    for (const json* next = &data; next != nullptr;) {
      luaL_checkstack(inner, 3, "the data is too deep");
      push_shallow(inner, *next);
      bool is_complete = !next->is_structured();
      if (!is_complete) open.push_back({next->begin(), next->end(), next->is_array() ? 1 : 0});
      for (next = nullptr; next == nullptr && !open.empty(); is_complete = true) {
        Open& table = open.back();
        if (is_complete) {
          if (table.position != 0) {
            lua_rawseti(inner, -2, table.position++);
          } else if (table.at.key() == integer_keys && table.at->is_object()) {
            spread_integer_keys(inner);
          } else {
            set_raw_field(inner, -2, table.at.key());
          }
          ++table.at;
        }
        if (table.at == table.end) {
          open.pop_back();
        } else {
          next = &*table.at;
        }
      }
    }
  };
  protect(L, fill, 0, 1);
}

void push_value(lua_State* L, const Value& value) {
  if (value.is_data()) return push_data(L, value.json());
  if (const Handle* handle = value.handle()) {
    if (push_anchored(L, handle->anchor())) return;
    lua_pop(L, 1);
    fail("the handle is outdated, or is another state's");
  }
  Runtime& runtime = Runtime::of(L);
  const auto& types = runtime.world.options().bindings.types();
  const auto type = types.find(value.object()->type);
  if (type == types.end()) fail("the C++ type {} is not in the game's Bindings", value.object()->type.name());
  const auto entry = HostObjects::Entry::of(value.object()->pointer, *type);
  const std::string identity = type->second.identity ? type->second.identity(entry.pointer.get()) : "";
  protect(
      L, [&](lua_State* inner) { runtime.objects.push(inner, entry, identity); }, 0, 1);
}

int push_values(lua_State* L, const Values& values) {
  for (const Value& value : values) push_value(L, value);
  return static_cast<int>(values.size());
}

json data_at(lua_State* L, int index, Keys keys) {
  json data;
  if (const char* obstacle = read_data(L, index, data, false, keys))
    fail("plain data is expected, but it holds {}", obstacle);
  return data;
}

void sweep_handles(lua_State* L) {
  HostObjects& objects = Runtime::of(L).objects;
  std::erase_if(objects.anchors, [](const auto& entry) { return entry.second.expired(); });
  objects.anchors_after_sweep = objects.anchors.size();
  protect(L, [&](lua_State* inner) {
    for_each_entry(inner, push_registry(inner, Registry::handles), [&] {
      const lua_Integer key = lua_tointeger(inner, -2);
      lua_pushnil(inner);
      if (!objects.anchors.contains(-key)) lua_rawseti(inner, 1, key);
    });
  });
}

Handle handle_at(lua_State* L, int index) {
  static std::atomic<lua_Integer> last_id = 0;
  Runtime& runtime = Runtime::of(L);
  if (runtime.objects.anchors.size() > 2 * runtime.objects.anchors_after_sweep + 16) sweep_handles(L);
  auto anchor = std::make_shared<const Anchor>(Anchor{runtime.weak_from_this(), ++last_id});
  runtime.objects.anchors.emplace(anchor->id, anchor);
  if (lua_checkstack(L, 1) == 0) fail("not enough memory");
  lua_pushvalue(L, index);
  const auto keep = [&](lua_State* inner) {
    push_registry(inner, Registry::handles);
    lua_insert(inner, 1);
    lua_rawseti(inner, 1, -anchor->id);
  };
  protect(L, keep, 1);
  return Handle(std::move(anchor));
}

Value value_at(lua_State* L, int index, bool is_exact) {
  index = lua_absindex(L, index);
  if (lua_isnone(L, index)) return {};
  Runtime::of(L).objects.remember(L, index);
  if (const HostObjects::Entry* entry = Runtime::of(L).objects.at(L, index))
    return Value::Object{entry->type->first, *entry->original};
  json data;
  return read_data(L, index, data, is_exact) == nullptr ? Value(std::move(data)) : Value(handle_at(L, index));
}

}  // namespace detail

Handle Handle::at(lua_State* L, int index) {
  if (detail::Vm::find(L) == nullptr) detail::fail("the lua_State is neither a Game's nor a Saver's");
  return detail::handle_at(L, lua_absindex(L, index));
}

void Value::push(lua_State* L) const {
  if (!is_data() && detail::Vm::find(L) == nullptr)
    detail::fail("the lua_State is neither a Game's nor a Saver's");
  detail::push_value(L, *this);
}

bool Handle::is_valid() const {
  const std::shared_ptr<detail::Runtime> runtime = anchor_ ? anchor_->runtime.lock() : nullptr;
  if (!runtime || runtime->is_muted) return false;
  const bool is_there = detail::push_anchored(runtime->L(), anchor_.get());
  lua_pop(runtime->L(), 1);
  return is_there;
}

nlohmann::json Handle::fields() const {
  if (!is_valid()) detail::fail("the handle is outdated");
  nlohmann::json data;
  detail::protect(anchor_->runtime.lock()->L(), [&](lua_State* L) {
    detail::push_anchored(L, anchor_.get());
    data = detail::data_at(L, -1);
  });
  return data;
}

}  // namespace moonstate
