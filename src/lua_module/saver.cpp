// A Saver for the state that has loaded the module.
#include <moonstate/saver.hpp>
#include <utility>

#include "calls.hpp"
#include "saver_options.hpp"

namespace moonstate::lua_module {
namespace {

constexpr const char* saver_type = "moonstate.Saver";

struct SaverBox {
  Saver* saver = nullptr;
  Limits limits;
};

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

nlohmann::json data_of(const LoadReport& report) {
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
  return data;
}

void push_report(lua_State* L, const LoadReport& report) { Value(data_of(report)).push(L); }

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
    push_report(L, box.saver->restore(snapshot_in(L, box), {.strict = lua_toboolean(L, 3) != 0}));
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

int saver_external(lua_State* L) {
  const SaverBox& box = box_in(L);
  lua_State* main = main_thread_of(L);
  for (int at = 2; at <= lua_gettop(L); ++at)
    luaL_argexpected(L, lua_istable(L, at) || lua_type(L, at) == LUA_TSTRING, at, "a name or a table");
  return results_of(L, [&] {
    for (int at = 2; at <= lua_gettop(L); ++at) {
      lua_pushvalue(L, at);
      lua_xmove(L, main, 1);
      const std::shared_ptr<void> pop(nullptr, [&](void*) { lua_pop(main, 1); });
      lua_istable(main, -1) ? box.saver->external(-1) : box.saver->external(std::string(text_in(main, -1)));
    }
    return 0;
  });
}

int saver_load_chunk(lua_State* L) {
  const SaverBox& box = box_in(L);
  for (const int at : {2, 3}) luaL_checktype(L, at, LUA_TSTRING);
  lua_State* main = main_thread_of(L);
  return results_of(L, [&] {
    box.saver->load_chunk(text_in(L, 2), std::string(text_in(L, 3)));
    lua_xmove(main, L, 1);
    return 1;
  });
}

int saver_checksum(lua_State* L) {
  const SaverBox& box = box_in(L);
  return results_of(L, [&] {
    lua_pushinteger(L, static_cast<lua_Integer>(box.saver->checksum()));
    return 1;
  });
}

int saver_save_slot(lua_State* L) {
  const SaverBox& box = box_in(L);
  luaL_checktype(L, 2, LUA_TSTRING);
  return results_of(L, [&] {
    box.saver->save(std::string(text_in(L, 2)), data_in(L, 3));
    return 0;
  });
}

int saver_load_slot(lua_State* L) {
  const SaverBox& box = box_in(L);
  luaL_checktype(L, 2, LUA_TSTRING);
  return results_of(L, [&] {
    push_report(L, box.saver->load(std::string(text_in(L, 2)), {.strict = lua_toboolean(L, 3) != 0}));
    return 1;
  });
}

int saver_serve(lua_State* L) {
  const SaverBox& box = box_in(L);
  return results_of(L, [&] {
    nlohmann::json list = nlohmann::json::array();
    for (const Served& served : box.saver->serve(lua_toboolean(L, 2) != 0)) {
      nlohmann::json& each = list.emplace_back(data_of(served.report));
      each["is_save"] = served.is_save;
      each["slot"] = served.slot;
      if (!served.error.empty()) each["error"] = served.error;
    }
    Value(std::move(list)).push(L);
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
                                           {"external", saver_external},
                                           {"load_chunk", saver_load_chunk},
                                           {"checksum", saver_checksum},
                                           {"save_slot", saver_save_slot},
                                           {"load_slot", saver_load_slot},
                                           {"serve", saver_serve},
                                           {nullptr, nullptr}};
    luaL_newlib(L, methods);
    lua_setfield(L, -2, "__index");
    lua_pushcfunction(L, collect_saver);
    lua_setfield(L, -2, "__gc");
  }
  lua_setmetatable(L, 2);
  lua_pushvalue(L, 2);
  lua_setfield(L, LUA_REGISTRYINDEX, newest_saver);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, 2, 1);
  return results_of(L, [&] {
    Source source = source_of(L, settings);
    box->saver = new Saver(L, std::move(source), options_of(L, settings));
    lua_settop(L, 2);
    return 1;
  });
}

}  // namespace moonstate::lua_module
