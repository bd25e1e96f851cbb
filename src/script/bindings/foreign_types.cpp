#include "script/bindings/foreign_types.hpp"

#include <set>

#include "base/fail.hpp"
#include "vm/layout/inspector.hpp"
#include "vm/layout/object_lists.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {

void check_userdata_types(std::span<const UserdataType> types) {
  std::set<std::string_view> names;
  for (const UserdataType& type : types) {
    if (!names.insert(type.name).second) fail("the userdata type '{}' is declared twice", type.name);
    if (!type.save != !type.load)
      fail("the userdata type '{}' needs both of its hooks, or neither", type.name);
  }
  if (!types.empty()) expect_known_layout();
}

ForeignTypes::ForeignTypes(lua_State* L, std::span<const UserdataType> types) {
  for (const UserdataType& type : types) {
    Raw& metatable = metatables_.emplace_back(Raw(), &type).first;
    const auto find = [&](lua_State* inner) {
      if (type.push_metatable) {
        type.push_metatable(inner);
      } else {
        raw_field(inner, LUA_REGISTRYINDEX, type.name);
      }
      if (lua_gettop(inner) != 0 && lua_istable(inner, -1) && !type.is_light)
        metatable = {reinterpret_cast<std::uintptr_t>(lua_topointer(inner, -1)), Raw::table};
    };
    from_host("the metatable of " + type.name, [&] { protect(L, find); });
  }
}

const UserdataType* ForeignTypes::type_of(const HeapView& heap, Raw value) const {
  for (const auto& [metatable, type] : metatables_) {
    if (value.type == Raw::light_userdata && type->is_light) return type;
    if (value.type == Raw::userdata && metatable.type == Raw::table &&
        heap.metatable_of_userdata(value).bits == metatable.bits)
      return type;
  }
  return nullptr;
}

std::vector<Raw> ForeignTypes::list_live_userdata(lua_State* L, bool with_assets) const {
  const HeapView heap;
  std::vector<Raw> all = list_finalizable_userdata(L);
  std::erase_if(all, [&](Raw userdata) { return heap.metatable_of_userdata(userdata).type == Raw::nil; });
  // Any other of a type that has a finalizer has been finalized already.
  std::set<const UserdataType*> plain_types;
  for (const auto& entry : metatables_) {
    if (entry.first.type != Raw::table || (!with_assets && !entry.second->save)) continue;
    protect(L, [&](lua_State* inner) {
      push_raw(inner, entry.first);
      if (raw_field(inner, 1, "__gc") == LUA_TNIL) plain_types.insert(entry.second);
    });
  }
  for (const Raw userdata : plain_types.empty() ? std::vector<Raw>() : list_other_userdata(L)) {
    if (plain_types.contains(type_of(heap, userdata))) all.push_back(userdata);
  }
  return all;
}

nlohmann::json save_foreign(lua_State* L, const UserdataType& type, Raw object) {
  nlohmann::json data;
  const auto save = [&](lua_State* inner) {
    push_raw(inner, object);
    data = type.save(inner, 1);
  };
  from_host("the save hook of " + type.name, [&] { protect(L, save); });
  return data;
}

void load_foreign(lua_State* L, const UserdataType& type, const nlohmann::json& data) {
  const auto load = [&](lua_State* inner) {
    type.load(inner, data);
    if (lua_gettop(inner) == 0 || lua_type(inner, -1) != (type.is_light ? LUA_TLIGHTUSERDATA : LUA_TUSERDATA))
      fail("it must push a userdata");
  };
  from_host("the load hook of " + type.name, [&] { protect(L, load, 0, 1); });
}

}  // namespace moonstate::detail
