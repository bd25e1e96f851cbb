#include "script/modules/modules.hpp"

#include <fmt/ranges.h>
#include <algorithm>

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "script/library/environment.hpp"
#include "script/modules/module_paths.hpp"
#include "script/modules/origin_writer.hpp"
#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

/// Takes a file's path, its name, its record and the arguments of its top level.
int run_top_level(lua_State* L) {
  constexpr int file = 1;
  constexpr int name = 2;
  constexpr int record = 3;
  const Runtime& runtime = Runtime::of(L);
  const int arguments = lua_gettop(L) - record;
  const bool has_run = raw_field(L, push_registry(L, Registry::modules), text_at(L, name)) != LUA_TNIL ||
                       raw_field(L, push_registry(L, Registry::runs), text_at(L, file)) != LUA_TNIL;
  if (has_run && !runtime.is_muted) note_runs(L, text_at(L, file), FileRuns::repeated);
  lua_settop(L, record + arguments);
  push_chunk(L, text_at(L, file));
  lua_insert(L, record + 1);
  lua_newtable(L);
  lua_setfield(L, record, "first");
  lua_call(L, arguments, 1);
  lua_newtable(L);
  lua_setfield(L, record, "last");
  return 1;
}

/// Runs the file whose path and name are on top, and replaces them by its record and its value.
void run_file(lua_State* L, int found_as = 0) {
  Runtime& runtime = Runtime::of(L);
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  const int file = lua_gettop(L) - 1;
  const int name = file + 1;
  const int record = file + 2;
  guarded(L, [&] {
    const auto again = std::ranges::find(runtime.loading, text_at(L, file));
    if (again != runtime.loading.end())
      fail("require cycle: {} -> {}", fmt::join(again, runtime.loading.end(), " -> "), *again);
  });
  lua_newtable(L);
  lua_pushvalue(L, file);
  lua_setfield(L, record, "file");
  lua_pushcfunction(L, run_top_level);
  for (const int argument : {file, name, record}) lua_pushvalue(L, argument);
  // Programs take `...` for a sign that they have been required.
  const bool is_entry = text_at(L, file) == runtime.program->manifest().entry;
  for (const int argument : {name, found_as != 0 ? found_as : file}) {
    if (!is_entry) lua_pushvalue(L, argument);
  }
  guarded(L, [&] { runtime.loading.emplace_back(text_at(L, file)); });
  const int status = lua_pcall(L, is_entry ? 3 : 5, 1, 0);
  runtime.loading.pop_back();
  if (status != LUA_OK) lua_error(L);
  record_module(L, file);
  lua_rotate(L, file, 2);
  lua_pop(L, 2);
}

/// Pushes the path and the dotted name, and returns the name.
std::string_view push_names(lua_State* L, std::string_view file) {
  push_text(L, file);
  return push_made_text(L, [&] { return dotted_name(*Runtime::of(L).program, file); });
}

/// Pushes the record of a script that has run, or else nil.
bool push_script_record(lua_State* L, std::string_view name) {
  const int top = push_registry(L, Registry::modules);
  const bool has_run = raw_field(L, top, name) == LUA_TTABLE && raw_field(L, -1, "script") != LUA_TNIL;
  lua_settop(L, top + 1);
  lua_replace(L, top);
  return has_run;
}

int run_script(lua_State* L) {
  scrub(L);
  if (push_script_record(L, push_names(L, text_at(L, lua_upvalueindex(1))))) return 0;
  lua_pop(L, 1);
  run_file(L);
  return 0;
}

void push_compiled(lua_State* L, std::string_view file) {
  const LoadedTexts& texts = Runtime::of(L).texts;
  if (const auto found = texts.find(file); found != texts.end()) {
    const auto& [name, text] = found->second;
    if (load_with_text(L, text, name ? name->c_str() : nullptr) != LUA_OK) lua_error(L);
    return;
  }
  const std::string_view text = code_in_file(L, file);
  push_made_text(L, [&] {
    const Runtime& runtime = Runtime::of(L);
    const auto hosts = runtime.chunk_names.find(file);
    return hosts != runtime.chunk_names.end() ? hosts->second : runtime.chunk_prefix + std::string(file);
  });
  // An engine runs its own bytecode anyway.
  const char* mode = Runtime::of(L).program->manifest().is_for_saver ? "bt" : "t";
  if (luaL_loadbufferx(L, text.data(), text.size(), lua_tostring(L, -1), mode) == LUA_OK) return;
  if (text.starts_with(LUA_SIGNATURE))
    lua_pushfstring(L, "%s: %s", lua_tostring(L, -2) + 1, lua_tostring(L, -1));
  lua_error(L);
}

}  // namespace

std::string_view calling_file(lua_State* L) {
  lua_Debug frame;
  for (int level = 0; lua_getstack(L, level, &frame) != 0; ++level) {
    lua_getinfo(L, "S", &frame);
    if (*frame.what != 'C') return *frame.source == '@' ? frame.source + 1 : "";
  }
  return "";
}

std::string_view code_in_file(lua_State* L, std::string_view file) {
  std::string_view text = guarded(L, [&]() -> std::string_view {
    const std::string* found = Runtime::of(L).program->text(std::string(file));
    if (found == nullptr) fail("{}: there is no such file", file);
    return *found;
  });
  // As Lua does for a file, skip a first line such as `#!/usr/bin/lua`.
  if (text.starts_with('#')) text.remove_prefix(std::min(text.find('\n'), text.size()));
  return text;
}

void record_module(lua_State* L, int file) {
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  const Runtime& runtime = Runtime::of(L);
  const int name = file + 1;
  const int record = file + 2;
  const int value = file + 3;
  if (raw_field(L, push_registry(L, Registry::file_envs), text_at(L, file)) != LUA_TNIL) {
    lua_pushboolean(L, 1);
    lua_setfield(L, record, "script");
    lua_pushvalue(L, value);
    lua_setfield(L, record, "value");
  } else if (runtime.counters->has_booted &&
             (runtime.is_muted ||
              raw_field(L, push_registry(L, Registry::modules), text_at(L, name)) == LUA_TNIL)) {
    // Not for a file that a script has made run twice: its locals then have no one meaning.
    push_made_text(L, [&] { return source_hash(*runtime.program->text(std::string(text_at(L, file)))); });
    lua_setfield(L, record, "source");
    push_origin(L, record, value);
    lua_setfield(L, record, "origin");
  }
  push_registry(L, Registry::modules);
  lua_pushvalue(L, record);
  set_raw_field(L, -2, text_at(L, name));
  lua_settop(L, value);
}

void note_runs(lua_State* L, std::string_view file, FileRuns runs) {
  push_registry(L, Registry::runs);
  lua_pushinteger(L, static_cast<lua_Integer>(runs));
  set_raw_field(L, -2, file);
  lua_pop(L, 1);
}

void push_chunk(lua_State* L, std::string_view file) {
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  const int chunks = push_registry(L, Registry::chunks);
  if (raw_field(L, chunks, file) == LUA_TNIL) {
    push_compiled(L, file);
    const int chunk = lua_gettop(L);
    if (raw_field(L, push_registry(L, Registry::file_envs), file) == LUA_TNIL)
      push_registry(L, Registry::module_env);
    lua_setupvalue(L, chunk, 1);
    lua_settop(L, chunk);
    lua_pushvalue(L, chunk);
    set_raw_field(L, chunks, file);
  }
  lua_replace(L, chunks);
  lua_settop(L, chunks);
}

void push_module(lua_State* L, std::string_view file, std::string_view name, int found_as) {
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  const int loaded = push_registry(L, Registry::loaded);
  if (name.empty()) {
    name = push_names(L, file);
  } else {
    push_text(L, file);
    push_text(L, name);
  }
  raw_field(L, loaded, name);
  if (lua_toboolean(L, -1) == 0) {
    if (push_script_record(L, name)) {
      raw_field(L, -1, "value");
    } else {
      lua_pushvalue(L, loaded + 1);
      lua_pushvalue(L, loaded + 2);
      run_file(L, found_as);
    }
    if (lua_isnil(L, -1) && raw_field(L, loaded, name) == LUA_TNIL) lua_pushboolean(L, 1);
    lua_pushvalue(L, -1);
    set_raw_field(L, loaded, name);
  }
  lua_replace(L, loaded);
  lua_settop(L, loaded);
}

void push_script_runner(lua_State* L, const ScriptFile& script) {
  push_text(L, script.file);
  lua_pushcclosure(L, run_script, 1);
}

int base_require(lua_State* L) {
  const std::string_view spelt = luaL_checkstring(L, 1);
  lua_settop(L, 1);
  if (!spelt.starts_with('.')) {
    raw_field(L, push_registry(L, Registry::loaded), spelt);
    if (lua_toboolean(L, -1) != 0) return 1;
  }
  const std::string_view from = calling_file(L);
  push_module(L, push_made_text(L, [&] { return find_module(*Runtime::of(L).program, spelt, from); }));
  return 1;
}

}  // namespace moonstate::detail
