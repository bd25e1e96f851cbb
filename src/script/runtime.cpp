#include "script/runtime.hpp"

#include <algorithm>
#include <utility>
#include "base/fail.hpp"
#include "base/near_name.hpp"
#include "script/bindings/host_functions.hpp"
#include "script/library/base_library.hpp"
#include "script/library/environment.hpp"
#include "script/library/externals.hpp"
#include "script/library/permanents.hpp"
#include "script/library/plain_globals.hpp"
#include "script/modules/modules.hpp"
#include "script/tasks/game_module.hpp"

namespace moonstate::detail {
namespace {

void make_weak(lua_State* L, Registry table, const char* mode) {
  push_registry(L, table);
  lua_createtable(L, 0, 1);
  lua_pushstring(L, mode);
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  lua_pop(L, 1);
}

void tell_host(const std::function<void(lua_State*)>& hook, lua_State* L) noexcept {
  try {
    protect(L, std::cref(hook));
  } catch (...) {  // NOLINT(*-empty-catch): what it announces cannot be called off.
  }
}

/// Gives a table of the message and the traceback.
int add_traceback(lua_State* L) {
  error_to_text(L);
  if (const Vm* vm = Vm::find(L); vm != nullptr && Runtime::of(L).world.probe != nullptr)
    Runtime::of(L).world.probe->hear_failure(L, L);
  lua_createtable(L, 2, 0);
  lua_insert(L, -2);
  lua_rawseti(L, -2, 1);
  luaL_traceback(L, L, nullptr, 1);
  lua_rawseti(L, -2, 2);
  return 1;
}

}  // namespace

void error_to_text(lua_State* L) {
  if (lua_isstring(L, -1) == 0) {
    lua_pushcfunction(L, [](lua_State* inner) {
      if (luaL_callmeta(inner, 1, "__tostring") != 0 && lua_type(inner, -1) == LUA_TSTRING) return 1;
      const bool has_message = lua_istable(inner, 1) && raw_field(inner, 1, "message") == LUA_TSTRING;
      if (!has_message) lua_pushfstring(inner, "(error object is a %s value)", luaL_typename(inner, 1));
      return 1;
    });
    lua_insert(L, -2);
    lua_pcall(L, 1, 1, 0);
  }
  lua_tostring(L, -1);
  explain_foreign_call(L);
}

Runtime::Runtime(World& its_world, std::shared_ptr<const Program> its_program, std::string its_name)
    : world(its_world),
      program(std::move(its_program)),
      name(std::move(its_name)),
      scripts(program->scripts_of(name)),
      vm(world.options().limits, this) {
  key_order.emplace(L(), world.options().on_new_state != nullptr);
  try {
    protect(L(), [this](lua_State* L) { build(L); });
    end_base();
    if (world.probe != nullptr) world.probe->hear_new_state(L());
  } catch (...) {
    announce_ending();
    throw;
  }
}

Runtime::Runtime(World& its_world, std::shared_ptr<const Program> its_program, lua_State* hosts,
                 void (*prepare)(lua_State*))
    : world(its_world),
      program(std::move(its_program)),
      name("main"),
      scripts(program->scripts_of(name)),
      vm(hosts, this) {
  key_order.emplace(L(), true);
  protect(L(), [&](lua_State* L) {
    make_registry_tables(L);
    lua_newtable(L);
    replace_registry(L, Registry::kept);
    open_saving_functions(L);
    prepare(L);
    open_plain_globals(L);
  });
  end_base();
}

void Runtime::end_base() {
  name_permanents(*this);
  protect(L(), shorten_method_lookups);
  // Only now, since the environments are no part of the base.
  protect(L(), [this](lua_State* L) {
    push_registry(L, Registry::loaded);
    push_registry(L, Registry::module_env);
    set_raw_field(L, 1, LUA_GNAME);
    copy_host_tables(L);
    vm.stamps().catch_up(L);
  });
  vm.stamps().skip_to(Stamp::first_of_play);
}

Runtime::~Runtime() {
  announce_ending();
  is_muted = true;
}

void Runtime::announce_ending() noexcept {
  const auto& hook = world.options().on_state_ending;
  if (std::exchange(is_in_hosts_hands_, false) && hook) tell_host(hook, L());
}

void Runtime::announce_restored() noexcept {
  is_in_hosts_hands_ = true;
  if (world.options().on_state_restored) tell_host(world.options().on_state_restored, L());
}

void Runtime::make_registry_tables(lua_State* L) {
  counters = new (lua_newuserdatauv(L, sizeof(Counters), 0)) Counters();
  lua_rawsetp(L, LUA_REGISTRYINDEX, this);
  for (int table = 0; table < static_cast<int>(Registry::count); ++table) {
    if (static_cast<Registry>(table) == Registry::base) {
      lua_pushglobaltable(L);
    } else if (static_cast<Registry>(table) == Registry::loaded) {
      luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    } else if (static_cast<Registry>(table) == Registry::kept) {
      lua_pushnil(L);
    } else {
      lua_newtable(L);
    }
    lua_rawsetp(L, LUA_REGISTRYINDEX, key_of(static_cast<Registry>(table)));
  }
  make_weak(L, Registry::walks, "k");
  make_weak(L, Registry::borrowed, "v");
  make_weak(L, Registry::objects, "v");
  make_weak(L, Registry::key_places, "k");
  push_registry(L, Registry::stand_ins);
  lua_getmetatable(L, push_registry(L, Registry::walks));
  lua_setmetatable(L, -3);
  lua_pop(L, 2);
}

void Runtime::build(lua_State* L) {
  make_registry_tables(L);
  open_base(L);
  open_game_module(L);
  open_bindings(L);
  is_in_hosts_hands_ = true;
  try {
    if (world.options().on_new_state) world.options().on_new_state(L);
  } catch (const std::exception& error) {
    // Not `from_host`: a Lua built as C++ throws its own errors, which must pass.
    fail("on_new_state: {}", error.what());
  }
  (has_plain_globals() ? open_plain_globals : open_environments)(L);
}

void Runtime::boot(std::span<const std::string> modules) {
  for (const ScriptFile& script : scripts) {
    protect(
        L(), [&](lua_State* L) { push_script_runner(L, script); }, 0, 1);
    call(0, 0);
  }
  protect(L(), scrub);
  for (const std::string& file : modules) require_file(file);
  end_boot();
}

/// A global that only play assigns may be pinned ahead of a patch, so the source counts too.
void Runtime::check_pins() {
  for (const auto& pin : std::exchange(boot_notes.pin_sites, {})) {
    std::vector<std::string> names;
    protect(L(), [&](lua_State* L) {
      for_each_entry(L, push_registry(L, Registry::globals), [&] { names.emplace_back(text_at(L, -2)); });
    });
    if (std::ranges::count(names, pin.first) != 0) continue;
    const auto assigns = [&](const std::string& path) {
      return program->file(path) && program->file(path)->assigned_globals(true).contains(pin.first);
    };
    if (std::ranges::any_of(program->paths(), assigns)) continue;
    std::ranges::sort(names);
    throw ScriptError(
        fmt::format("{}game.pin: there is no global '{}'{}; for a local or a field, pass its table",
                    pin.second, pin.first, suggestion(pin.first, names)),
        "");
  }
}

void Runtime::end_boot() {
  check_pins();
  protect(L(), name_external_tables);
  protect(L(), settle_library_globals);
  counters->has_booted = true;

  boot_notes.is_new_file = nullptr;
  boot_notes.names_chunk = nullptr;
  boot_notes.seeds.resize(boot_notes.seeds_used);
}

void Runtime::require_file(const std::string& file, const std::string& as) {
  const auto push_call = [&](lua_State* L) {
    lua_pushcfunction(L, [](lua_State* inner) {
      push_module(inner, text_at(inner, 1), text_at(inner, 2));
      return 0;
    });
    push_text(L, file);
    push_text(L, as);
  };
  protect(L(), push_call, 0, 3);
  call(2, 0);
}

void Runtime::fail_for_script(std::string_view unknown) const {
  std::vector<std::string> names;
  for (const ScriptFile& script : scripts) names.push_back(script.name);
  fail("unknown script '{}' in the state '{}'{}", unknown, name, suggestion(unknown, names));
}

void Runtime::call(int arguments, int results) {
  lua_State* main = L();
  const int handler = lua_gettop(main) - arguments;
  if (lua_checkstack(main, 3) == 0) throw Error("not enough memory");
  lua_pushcfunction(main, add_traceback);
  lua_insert(main, handler);
  begin_run();
  const int status = lua_pcall(main, arguments, results, handler);
  lua_remove(main, handler);
  if (status == LUA_OK) return;
  if (lua_istable(main, -1)) {
    lua_rawgeti(main, handler, 1);
    lua_rawgeti(main, handler, 2);
  } else {
    lua_pushnil(main);
  }
  const std::string message(text_at(main, -2));
  std::string traceback(text_at(main, -1));
  lua_settop(main, handler - 1);
  throw ScriptError(message, std::move(traceback));
}

}  // namespace moonstate::detail
