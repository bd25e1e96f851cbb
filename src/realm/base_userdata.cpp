#include "realm/base_userdata.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "script/library/permanents.hpp"
#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

std::string_view userdata_bytes_at(lua_State* L, int index) {
  return {static_cast<const char*>(lua_touserdata(L, index)), lua_rawlen(L, index)};
}

[[noreturn]] void refuse_changed_bytes(std::string_view name) {
  fail_with_fix(
      Code::unsaveable, name,
      fmt::format("cannot save {}: it is a userdata of the base, and play has changed its bytes", name),
      fmt::format("declare its type, or mark it with game.external(\"{}\")", name));
}

}  // namespace

void note_base_userdata(lua_State* L,
                        const std::function<bool(std::string_view name, const void* bytes)>& counts) {
  const int noted = push_registry(L, Registry::userdata_bytes);
  for_each_entry(L, push_registry(L, Registry::named), [&] {
    if (lua_type(L, -2) != LUA_TUSERDATA || is_moonstates_own(text_at(L, -1)) ||
        !counts(text_at(L, -1), lua_touserdata(L, -2)))
      return;
    lua_pushvalue(L, -2);
    push_text(L, userdata_bytes_at(L, -1));
    lua_rawset(L, noted);
  });
  lua_settop(L, noted - 1);
}

void refuse_changed_base_userdata(lua_State* L, const StateTraits& traits) {
  const int named = push_registry(L, Registry::named);
  for_each_entry(L, push_registry(L, Registry::userdata_bytes), [&] {
    if (text_at(L, -1) == userdata_bytes_at(L, -2)) return;
    const std::string_view type = luaL_getmetafield(L, -2, "__name") == LUA_TSTRING ? text_at(L, -1) : "";
    const auto& declared = Runtime::of(L).world.options().userdata;
    lua_pushvalue(L, named + 2);
    lua_rawget(L, named);
    if (std::ranges::count(declared, type, &UserdataType::name) == 0 && !traits.is_external(text_at(L, -1)))
      refuse_changed_bytes(text_at(L, -1));
  });
  lua_settop(L, named - 1);
}

}  // namespace moonstate::detail
