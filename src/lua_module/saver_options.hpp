#pragma once

#include <lua.hpp>
#include <moonstate/saver.hpp>

// The options of `moonstate.saver`, which are at 1 on the stack.
namespace moonstate::lua_module {

/// The newest Saver is part of the base, so a global may hold it. Its user value is its options.
inline constexpr const char* newest_saver = "moonstate.saver";

/// Those that are plain. It has no destructor, so reading it may raise.
struct Settings {
  const char* root = ".";
  const char* saves = "saves";
  Limits limits;
  bool ordered_pairs = false;
  int stale_tasks = 0;
  int missing = 0;
  int references = 0;
};

/// It checks them all.
Settings read_settings(lua_State* L);
/// These never raise.
SaverOptions options_of(lua_State* L, const Settings& settings);
Source source_of(lua_State* L, const Settings& settings);
nlohmann::json data_in(lua_State* L, int index);

}  // namespace moonstate::lua_module
