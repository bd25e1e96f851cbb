#include "saver_options.hpp"

#include <algorithm>
#include <array>

#include "calls.hpp"

namespace moonstate::lua_module {
namespace {

template <std::size_t Count>
int choice_on_top(lua_State* L, const std::array<std::string_view, Count>& words) {
  const auto found = std::ranges::find(words, text_in(L, -1));
  if (found == words.end())
    luaL_error(L, "the option '%s' cannot be '%s'", lua_tostring(L, -2), text_in(L, -1).data());
  return static_cast<int>(found - words.begin());
}

void check_userdata_option(lua_State* L) {
  constexpr const char* usage =
      "the option 'userdata' maps a metatable's name to \"asset\", or to {save = f, load = f}";
  if (!lua_istable(L, -1)) luaL_error(L, "%s", usage);
  const int types = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, types) != 0; lua_settop(L, types + 1)) {
    const bool has_hooks = lua_istable(L, -1) && lua_getfield(L, types + 2, "save") == LUA_TFUNCTION &&
                           lua_getfield(L, types + 2, "load") == LUA_TFUNCTION;
    if (lua_type(L, types + 1) != LUA_TSTRING || (!has_hooks && text_in(L, types + 2) != "asset"))
      luaL_error(L, "%s", usage);
  }
}

void push_option(lua_State* L, const char* option) {
  lua_getfield(L, LUA_REGISTRYINDEX, newest_saver);
  lua_getiuservalue(L, -1, 1);
  lua_getfield(L, -1, option);
}

void push_hook(lua_State* L, const std::string& type, const char* hook) {
  push_option(L, "userdata");
  lua_getfield(L, -1, type.c_str());
  lua_getfield(L, -1, hook);
}

/// Calls a function of the options on the main thread, with one argument, and gives its result. `part` may be
/// null.
nlohmann::json call_option(lua_State* L, const char* option, const char* part,
                           const nlohmann::json& argument) {
  struct Call {
    const char *option, *part;
    Value argument;
  } call{option, part, Value(argument)};
  const std::shared_ptr<void> pop(nullptr, [L, top = lua_gettop(L)](void*) { lua_settop(L, top); });
  if (lua_checkstack(L, LUA_MINSTACK) == 0) throw Error("not enough memory");
  lua_pushcfunction(L, [](lua_State* inner) {
    const auto* own = static_cast<const Call*>(lua_touserdata(inner, 1));
    push_option(inner, own->option);
    if (own->part != nullptr) lua_getfield(inner, -1, own->part);
    own->argument.push(inner);
    lua_call(inner, 1, 1);
    return 1;
  });
  lua_pushlightuserdata(L, &call);
  if (lua_pcall(L, 1, 1, 0) != LUA_OK) throw Error(std::string(text_in(L, -1)));
  if (lua_type(L, -1) == LUA_TSTRING) return text_in(L, -1);
  return lua_istable(L, -1) ? data_in(L, -1) : nlohmann::json();
}

bool has_option(lua_State* L, const char* option) {
  const bool is_there = lua_getfield(L, 1, option) != LUA_TNIL;
  lua_pop(L, 1);
  return is_there;
}

/// From the checked option on top. Never raises.
std::vector<UserdataType> read_types(lua_State* L) {
  std::vector<UserdataType> types;
  for (lua_pushnil(L); lua_istable(L, -2) && lua_next(L, -2) != 0; lua_pop(L, 1)) {
    const std::string name(text_in(L, -2));
    const auto save = [name](lua_State* inner, int index) {
      push_hook(inner, name, "save");
      lua_pushvalue(inner, index);
      lua_call(inner, 1, 1);
      return data_in(inner, -1);
    };
    const auto load = [name](lua_State* inner, const nlohmann::json& data) {
      push_hook(inner, name, "load");
      Value(data).push(inner);
      lua_call(inner, 1, 1);
    };
    types.push_back(lua_istable(L, -1) ? UserdataType::saved(name, save, load) : UserdataType::asset(name));
    types.back().is_light = name == "light" && types.back().save;
    if (!lua_istable(L, -1)) continue;
    const bool has_metatable = lua_getfield(L, -1, "metatable") == LUA_TTABLE;
    lua_pop(L, 1);
    if (has_metatable)
      types.back().push_metatable = [name](lua_State* inner) { push_hook(inner, name, "metatable"); };
  }
  return types;
}

}  // namespace

Settings read_settings(lua_State* L) {
  Settings settings;
  for (lua_pushnil(L); lua_next(L, 1) != 0; lua_pop(L, 1)) {
    const std::string_view key = text_in(L, -2);
    if (key == "root" || key == "saves") {
      if (lua_type(L, -1) != LUA_TSTRING)
        luaL_error(L, "the option '%s' must be a folder's path", key.data());
      (key == "root" ? settings.root : settings.saves) = lua_tostring(L, -1);
    } else if (key == "ordered_pairs") {
      settings.ordered_pairs = lua_toboolean(L, -1) != 0;
    } else if (key == "stale_tasks") {
      settings.stale_tasks = choice_on_top<3>(L, {"fail", "drop", "restart"});
    } else if (key == "missing") {
      settings.missing = choice_on_top<2>(L, {"fail", "keep"});
    } else if (key == "references") {
      settings.references = choice_on_top<3>(L, {"refuse", "saved", "external"});
    } else if (key == "userdata") {
      check_userdata_option(L);
    } else if (key == "save_host" || key == "load_host") {
      if (!lua_isfunction(L, -1)) luaL_error(L, "the option '%s' must be a function", key.data());
    } else if (key == "source") {
      if (!lua_istable(L, -1)) luaL_error(L, "the option 'source' must be {read = f, list = f}");
    } else if (!read_limit(L, settings.limits)) {
      luaL_error(L,
                 "unknown option '%s': there are root, source, saves, ordered_pairs, stale_tasks, missing, "
                 "references, userdata, "
                 "save_host, load_host, save_bytes and nesting",
                 key.data());
    }
  }
  return settings;
}

nlohmann::json data_in(lua_State* L, int index) {
  return lua_isnoneornil(L, index) ? nlohmann::json() : Handle::at(L, index).fields();
}

SaverOptions options_of(lua_State* L, const Settings& settings) {
  const std::string_view saves = settings.saves;
  lua_getfield(L, 1, "userdata");
  SaverOptions options{settings.limits,
                       static_cast<StaleTasks>(settings.stale_tasks),
                       static_cast<Missing>(settings.missing),
                       settings.ordered_pairs,
                       read_types(L),
                       {},
                       {},
                       static_cast<References>(settings.references),
                       std::u8string(saves.begin(), saves.end())};
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_State* main = lua_tothread(L, -1);
  if (has_option(L, "save_host"))
    options.save_host = [main] { return call_option(main, "save_host", nullptr, nullptr); };
  if (has_option(L, "load_host"))
    options.load_host = [main](const nlohmann::json& data) { call_option(main, "load_host", nullptr, data); };
  return options;
}

Source source_of(lua_State* L, const Settings& settings) {
  const std::string_view root = settings.root;
  if (!has_option(L, "source")) return Source::folder(std::u8string(root.begin(), root.end()));
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_State* main = lua_tothread(L, -1);
  const auto read = [main](const std::string& path) {
    const nlohmann::json bytes = call_option(main, "source", "read", path);
    return bytes.is_string() ? std::optional(bytes.get<std::string>()) : std::nullopt;
  };
  const auto list = [main](const std::string& folder) {
    const nlohmann::json names = call_option(main, "source", "list", folder);
    return names.is_array() ? names.get<std::vector<std::string>>() : std::vector<std::string>();
  };
  return {read, list};
}

}  // namespace moonstate::lua_module
