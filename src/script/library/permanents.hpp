#pragma once

#include <moonstate/detail/lua.hpp>

namespace moonstate::detail {

class Runtime;

/// Fills `Registry::permanents` with a name for each function and userdata that a new state starts with.
void name_permanents(Runtime& runtime);
/// Then, just before boot: completes `Registry::host_tables`. May raise.
void copy_host_tables(lua_State* L);

}  // namespace moonstate::detail
