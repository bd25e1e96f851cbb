#pragma once

#include "vm/layout/structs.hpp"
#include "vm/raw.hpp"

// A C function's arguments, without a call into Lua. It needs the layout.
namespace moonstate::detail {

/// Nil beyond the top.
inline Raw argument_at(lua_State* L, int index) {
  const lua54::TaggedValue* value = lua54::slot_at(L, index);
  return value < lua54::thread_of(L)->top ? Raw{value->bits, static_cast<Raw::Type>(value->tag)} : Raw();
}

/// Empty for a userdata that has some.
inline std::string_view bytes_without_user_values(Raw userdata) {
  const auto* header = lua54::object_in<const lua54::Userdata>(userdata.bits);
  return {reinterpret_cast<const char*>(header + 1), header->user_value_count == 0 ? header->size : 0};
}

}  // namespace moonstate::detail
