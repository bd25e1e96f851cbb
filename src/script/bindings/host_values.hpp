#pragma once

#include <moonstate/detail/lua.hpp>
#include <moonstate/value.hpp>

// Values between the host and a runtime. These throw, and never raise.
namespace moonstate::detail {

void push_data(lua_State* L, const nlohmann::json& data);
void push_value(lua_State* L, const Value& value);
/// Returns how many.
int push_values(lua_State* L, const Values& values);

/// With `any_integers`, a table that is no array keeps such keys in its member "$integers", which `push_data`
/// undoes.
enum class Keys { of_json, any_integers };

/// Fails unless the value is a tree of booleans, numbers, strings, arrays, and tables with string keys.
nlohmann::json data_at(lua_State* L, int index, Keys keys = Keys::of_json);
Handle handle_at(lua_State* L, int index);
/// Unless `is_exact`, whatever `data_at` can copy is data.
Value value_at(lua_State* L, int index, bool is_exact = true);

/// Lets go of the values whose handles are gone.
void sweep_handles(lua_State* L);

}  // namespace moonstate::detail
