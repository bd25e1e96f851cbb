#pragma once

#include <moonstate/detail/lua.hpp>
#include <string_view>

namespace moonstate::detail {

class Runtime;

/// Fills `Registry::permanents` with a name for each function and userdata that a new state starts with.
void name_permanents(Runtime& runtime);
/// In a host's own state, for a C module that a script has required: names all that the table on top leads
/// to, by its keys, and pops it. May raise.
void name_more_permanents(lua_State* L);
/// Whether a permanent is the Saver's or its module's, so that nothing in it is the game's.
bool is_moonstates_own(std::string_view name);
/// Then, just before boot: completes `Registry::host_tables`. May raise.
void copy_host_tables(lua_State* L);

}  // namespace moonstate::detail
