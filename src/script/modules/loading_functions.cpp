#include "script/modules/loading_functions.hpp"

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "script/library/environment.hpp"
#include "script/modules/module_paths.hpp"
#include "script/modules/modules.hpp"
#include "script/runtime.hpp"
#include "vm/layout/frames.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {
namespace {

/// Replaces the reader function at 1 by all that it gives.
int gather_pieces(lua_State* L) {
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  for (;;) {
    lua_pushvalue(L, 1);
    lua_call(L, 0, 1);
    if (!lua_isnil(L, -1) && lua_isstring(L, -1) == 0)
      return luaL_error(L, "reader function must return a string");
    if (lua_isnil(L, -1) || (lua_type(L, -1) == LUA_TSTRING && lua_rawlen(L, -1) == 0)) break;
    luaL_addvalue(&text);
  }
  lua_pop(L, 1);
  luaL_pushresult(&text);
  return 1;
}

/// For the refusal of a save that holds the chunk.
void note_load_site(lua_State* L, std::string_view chunk_name) {
  Runtime& runtime = Runtime::of(L);
  lua_Debug caller{};
  for (int level = 1; caller.currentline <= 0 && lua_getstack(L, level, &caller) != 0; ++level)
    lua_getinfo(L, "Sl", &caller);
  guarded(L, [&] {
    constexpr std::size_t most_sites = 4096;
    if (runtime.load_sites.size() >= most_sites) runtime.load_sites.clear();
    if (caller.currentline > 0)
      runtime.load_sites[std::hash<std::string_view>()(chunk_name)] = {
          *caller.source == '@' ? caller.source + 1 : caller.short_src, caller.currentline};
  });
}

lua_Integer hash_of_chunk(std::string_view text) {
  return static_cast<lua_Integer>(Hash().add(text).value() >> 16);
}

/// A load repeats boot, so what `load` makes then has a name. The chunk is on top.
void name_boot_chunk(lua_State* L, std::string_view text) {
  const int chunks = push_registry(L, Registry::chunks);
  const lua_Integer hash = hash_of_chunk(text);
  lua_pushfstring(L, "load#%I#%d", hash, guarded(L, [&] { return ++Runtime::of(L).boot_loads[hash]; }));
  lua_pushvalue(L, chunks - 1);
  lua_rawset(L, chunks);
  lua_pop(L, 1);
}

/// Pushes the chunk, or an error. `name` may be null.
int compile_text(lua_State* L, std::string_view text, const char* name) {
  const Runtime& runtime = Runtime::of(L);
  const bool is_play = runtime.counters->has_booted;
  if (is_play && runtime.program->manifest().saves_loaded_code && layout_is_known())
    return load_with_text(L, text, name);
  const char* shown = name != nullptr ? name : text.data();
  const int status = luaL_loadbufferx(L, text.data(), text.size(), shown, "t");
  if (status == LUA_OK && is_play) note_load_site(L, shown);
  if (status == LUA_OK && !is_play) name_boot_chunk(L, text);
  return status;
}

/// Whether the save that is being loaded knows a file's text as a chunk apart from that file, as older
/// formats may.
bool is_named_as_text(lua_State* L, std::string_view text) {
  const auto& names_chunk = Runtime::of(L).boot_notes.names_chunk;
  return names_chunk && guarded(L, [&] { return names_chunk(fmt::format("load#{}#", hash_of_chunk(text))); });
}

/// Takes a path of the Source, and gives a new closure of that file's top level.
int instantiate_file(lua_State* L) {
  const std::string_view file = text_at(L, 1);
  if (!layout_is_known() || (!file.ends_with(".lua") && is_named_as_text(L, code_in_file(L, file)))) {
    const char* name = lua_pushfstring(L, "@%s", file.data());
    return compile_text(L, code_in_file(L, file), name) == LUA_OK ? 1 : lua_error(L);
  }
  const bool has_run = raw_field(L, push_registry(L, Registry::chunks), file) != LUA_TNIL;
  const bool runs_once = lua_toboolean(L, 2) != 0 && !has_run && !Runtime::of(L).counters->has_booted;
  push_chunk(L, file);
  note_runs(L, file, runs_once ? FileRuns::once_in_boot : FileRuns::repeated);
  push_closure_like(L, -1);
  return 1;
}

/// The path is on top, and is replaced by the chunk or an error.
int compile_file(lua_State* L, bool is_called_once) {
  lua_pushcfunction(L, instantiate_file);
  lua_insert(L, -2);
  lua_pushboolean(L, is_called_once ? 1 : 0);
  return lua_pcall(L, 2, 1, 0);
}

/// If a chunk's name is that of a file which has this very text, pushes the file's path.
bool push_file_with_text(lua_State* L, std::string_view name, std::string_view text) {
  if (!(name.starts_with('@') || name.starts_with('='))) return false;
  const bool is_same = push_file_path(L, name.substr(1)) && code_in_file(L, text_at(L, -1)) == text &&
                       !is_named_as_text(L, text);
  if (!is_same) lua_pop(L, 1);
  return is_same;
}

/// Gives the results of `load` for the chunk or the error on top. `environment` is an index, or 0.
int finish_loading(lua_State* L, int status, int environment) {
  if (status != LUA_OK) {
    lua_pushnil(L);
    lua_insert(L, -2);
    return 2;
  }
  if (environment != 0) {
    lua_pushvalue(L, environment);
  } else {
    push_calling_environment(L);
  }
  lua_setupvalue(L, -2, 1);
  return 1;
}

bool allows_text(lua_State* L, int mode) {
  return std::string_view(luaL_optstring(L, mode, "t")).find('t') != std::string_view::npos;
}

/// Pushes Lua's own words for a text that its mode forbids.
int refuse_text(lua_State* L, std::string_view text) {
  return luaL_loadbufferx(L, text.data(), text.size(), "", "");
}

}  // namespace

bool push_file_path(lua_State* L, std::string_view spelt) {
  bool is_found = false;
  push_made_text(L, [&] {
    const std::optional<std::string> path = path_in_game(spelt);
    is_found = path && Runtime::of(L).program->text(*path) != nullptr;
    return is_found ? Runtime::of(L).program->spelling_of(*path)
                    : fmt::format("cannot open {}: {}", spelt,
                                  path ? "the game has no such file" : "it is outside the game's folder");
  });
  return is_found;
}

int base_load(lua_State* L) {
  const int environment = lua_isnone(L, 4) ? 0 : 4;
  lua_settop(L, 4);
  const char* name = luaL_optstring(L, 2, lua_isstring(L, 1) != 0 ? nullptr : "=(load)");
  const bool takes_text = allows_text(L, 3);
  if (lua_isstring(L, 1) != 0) {
    lua_tostring(L, 1);
    lua_pushvalue(L, 1);
  } else {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_pushcfunction(L, gather_pieces);
    lua_pushvalue(L, 1);
    if (const int status = lua_pcall(L, 1, 1, 0); status != LUA_OK) return finish_loading(L, status, 0);
  }
  const std::string_view text = text_at(L, -1);
  if (!takes_text) return finish_loading(L, refuse_text(L, text), 0);
  const bool is_file = name != nullptr && push_file_with_text(L, name, text);
  return finish_loading(L, is_file ? compile_file(L, false) : compile_text(L, text, name), environment);
}

int base_loadfile(lua_State* L) {
  const int environment = lua_isnone(L, 3) ? 0 : 3;
  luaL_checkstring(L, 1);
  lua_settop(L, 3);
  const bool takes_text = allows_text(L, 2);
  if (!push_file_path(L, text_at(L, 1))) return finish_loading(L, LUA_ERRFILE, 0);
  return finish_loading(L, takes_text ? compile_file(L, false) : refuse_text(L, ""), environment);
}

int base_dofile(lua_State* L) {
  luaL_checkstring(L, 1);
  lua_settop(L, 1);
  if (!push_file_path(L, text_at(L, 1)) || compile_file(L, true) != LUA_OK) return lua_error(L);
  finish_loading(L, LUA_OK, 0);
  lua_callk(L, 0, LUA_MULTRET, 0, finish_dofile);
  return finish_dofile(L, LUA_OK, 0);
}

int finish_dofile(lua_State* L, int /*status*/, lua_KContext /*context*/) { return lua_gettop(L) - 1; }

}  // namespace moonstate::detail
