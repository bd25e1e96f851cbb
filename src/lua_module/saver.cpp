// A Saver for the state that has loaded the module.
#include <moonstate/saver.hpp>

#include "calls.hpp"

namespace moonstate::lua_module {
namespace {

constexpr const char* saver_type = "moonstate.Saver";
/// The newest is part of the base, so a global may hold it. Its user value is its `userdata` option.
constexpr const char* newest_saver = "moonstate.saver";

struct SaverBox {
  Saver* saver = nullptr;
  Limits limits;
};

struct Settings {
  const char* root = ".";
  Limits limits;
  bool ordered_pairs = false;
  int stale_tasks = 0;
  int missing = 0;
};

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

Settings read_settings(lua_State* L) {
  Settings settings;
  for (lua_pushnil(L); lua_next(L, 1) != 0; lua_pop(L, 1)) {
    const std::string_view key = text_in(L, -2);
    if (key == "root") {
      if (lua_type(L, -1) != LUA_TSTRING) luaL_error(L, "the option 'root' must be a folder's path");
      settings.root = lua_tostring(L, -1);
    } else if (key == "ordered_pairs") {
      settings.ordered_pairs = lua_toboolean(L, -1) != 0;
    } else if (key == "stale_tasks") {
      settings.stale_tasks = choice_on_top<3>(L, {"fail", "drop", "restart"});
    } else if (key == "missing") {
      settings.missing = choice_on_top<2>(L, {"fail", "keep"});
    } else if (key == "userdata") {
      check_userdata_option(L);
    } else if (!read_limit(L, settings.limits)) {
      luaL_error(L,
                 "unknown option '%s': there are root, ordered_pairs, stale_tasks, missing, userdata, "
                 "save_bytes and nesting",
                 key.data());
    }
  }
  return settings;
}

void push_hook(lua_State* L, const std::string& type, const char* hook) {
  lua_getfield(L, LUA_REGISTRYINDEX, newest_saver);
  lua_getiuservalue(L, -1, 1);
  lua_getfield(L, -1, type.c_str());
  lua_getfield(L, -1, hook);
}

nlohmann::json data_in(lua_State* L, int index) {
  return lua_isnoneornil(L, index) ? nlohmann::json() : Handle::at(L, index).fields();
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
  }
  return types;
}

SaverBox& box_in(lua_State* L) {
  auto* box = static_cast<SaverBox*>(luaL_checkudata(L, 1, saver_type));
  luaL_argcheck(L, box->saver != nullptr, 1, "the saver has been collected");
  return *box;
}

/// A Saver works on the stack of the main thread.
lua_State* main_thread_of(lua_State* L) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_State* main = lua_tothread(L, -1);
  lua_pop(L, 1);
  if (lua_checkstack(main, 2) == 0) luaL_error(L, "not enough memory");
  return main;
}

Snapshot snapshot_in(lua_State* L, const SaverBox& box) {
  return Snapshot::from_bytes(text_in(L, 2), box.limits);
}

void push_report(lua_State* L, const LoadReport& report) {
  nlohmann::json data = {{"lines", report.lines()}};
  if (report.patch) {
    nlohmann::json& patch = data["patch"] = {{"version", report.patch->version}};
    for (const auto& [name, files] : {std::pair("added", &Patch::added),
                                      {"removed", &Patch::removed},
                                      {"changed", &Patch::changed},
                                      {"returned", &Patch::returned}}) {
      patch[name] = nlohmann::json::object();
      for (const std::string& file : *report.patch.*files) patch[name][file] = true;
    }
  }
  Value(std::move(data)).push(L);
}

int saver_begin_load(lua_State* L) {
  const SaverBox& box = box_in(L);
  luaL_checktype(L, 2, LUA_TSTRING);
  return results_of(L, [&] {
    box.saver->begin_load(snapshot_in(L, box));
    return 0;
  });
}

int saver_end_boot(lua_State* L) {
  const SaverBox& box = box_in(L);
  return results_of(L, [&] {
    box.saver->end_boot();
    return 0;
  });
}

int saver_kept(lua_State* L) {
  const SaverBox& box = box_in(L);
  lua_State* main = main_thread_of(L);
  return results_of(L, [&] {
    box.saver->push_kept();
    lua_xmove(main, L, 1);
    return 1;
  });
}

int saver_save(lua_State* L) {
  const SaverBox& box = box_in(L);
  return results_of(L, [&] { return give_text(L, box.saver->capture(data_in(L, 2)).to_bytes(box.limits)); });
}

int saver_load(lua_State* L) {
  const SaverBox& box = box_in(L);
  luaL_checktype(L, 2, LUA_TSTRING);
  return results_of(L, [&] {
    push_report(L, box.saver->restore(snapshot_in(L, box)));
    return 1;
  });
}

int saver_dump(lua_State* L) {
  const SaverBox& box = box_in(L);
  luaL_checkany(L, 2);
  lua_settop(L, 2);
  lua_State* main = main_thread_of(L);
  const int top = lua_gettop(main);
  lua_xmove(L, main, 1);
  return results_of(L, [&] {
    std::shared_ptr<void> pop(nullptr, [&](void*) { lua_settop(main, top); });
    const std::string bytes = box.saver->capture(-1).to_bytes(box.limits);
    pop.reset();
    return give_text(L, bytes);
  });
}

int saver_undump(lua_State* L) {
  const SaverBox& box = box_in(L);
  luaL_checktype(L, 2, LUA_TSTRING);
  lua_State* main = main_thread_of(L);
  return results_of(L, [&] {
    box.saver->restore_value(snapshot_in(L, box));
    lua_xmove(main, L, 1);
    return 1;
  });
}

int collect_saver(lua_State* L) {
  delete std::exchange(static_cast<SaverBox*>(luaL_checkudata(L, 1, saver_type))->saver, nullptr);
  return 0;
}

}  // namespace

int new_saver(lua_State* L) {
  lua_settop(L, 1);
  if (lua_isnil(L, 1)) {
    lua_newtable(L);
    lua_replace(L, 1);
  }
  luaL_checktype(L, 1, LUA_TTABLE);
  const Settings settings = read_settings(L);

  auto* box = new (lua_newuserdatauv(L, sizeof(SaverBox), 1)) SaverBox{nullptr, settings.limits};
  if (luaL_newmetatable(L, saver_type) != 0) {
    static constexpr luaL_Reg methods[] = {// NOLINT(*-c-arrays)
                                           {"begin_load", saver_begin_load},
                                           {"end_boot", saver_end_boot},
                                           {"kept", saver_kept},
                                           {"save", saver_save},
                                           {"load", saver_load},
                                           {"dump", saver_dump},
                                           {"undump", saver_undump},
                                           {nullptr, nullptr}};
    luaL_newlib(L, methods);
    lua_setfield(L, -2, "__index");
    lua_pushcfunction(L, collect_saver);
    lua_setfield(L, -2, "__gc");
  }
  lua_setmetatable(L, 2);
  lua_pushvalue(L, 2);
  lua_setfield(L, LUA_REGISTRYINDEX, newest_saver);
  lua_getfield(L, 1, "userdata");
  lua_pushvalue(L, -1);
  lua_setiuservalue(L, 2, 1);
  return results_of(L, [&] {
    const std::string_view root = settings.root;
    box->saver = new Saver(L, Source::folder(std::u8string(root.begin(), root.end())),
                           {settings.limits, static_cast<StaleTasks>(settings.stale_tasks),
                            static_cast<Missing>(settings.missing), settings.ordered_pairs, read_types(L)});
    lua_settop(L, 2);
    return 1;
  });
}

}  // namespace moonstate::lua_module
