#include "saver/adoption.hpp"

#include <utility>
#include "base/fail.hpp"
#include "saver/anchors.hpp"
#include "saver/engine_tables.hpp"
#include "saver/stock_lua.hpp"
#include "script/library/base_library.hpp"
#include "store/slot_files.hpp"

namespace moonstate::detail {
namespace {

const char sentinel_key = 0;
const char anchored_key = 0;

using Owner = std::shared_ptr<Adoption>;

/// The light keys of the registry that have come with the Saver.
void note_own_keys(lua_State* L) {
  const int ours = push_note(L, "own keys");
  lua_newtable(L);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &anchored_key);
  for_each_entry(L, -1, [&] {
    lua_pushboolean(L, 1);
    lua_rawset(L, ours + 1);
  });
  for_each_entry(L, LUA_REGISTRYINDEX, [&] {
    lua_pushvalue(L, -2);
    if (!lua_islightuserdata(L, -1) || lua_rawget(L, ours + 1) != LUA_TNIL) return;
    lua_pushboolean(L, 1);
    lua_rawsetp(L, ours, lua_touserdata(L, ours + 3));
  });
}

constexpr std::array<std::string_view, 3> clock_names = {"os.clock", "os.date", "os.time"};

template <std::size_t Which>
int hosts_clock(lua_State* L) {
  if (Vm::find(L) == nullptr) return stock_lua().clocks[Which](L);
  Runtime& runtime = Runtime::of(L);
  runtime.boot_notes.has_read_outside = true;
  return read_taped_clock(L, runtime.world, clock_names[Which], stock_lua().clocks[Which]);
}

/// So that a recording holds their readings. An engine's own clocks stay as they are.
void tape_clocks(lua_State* L) {
  constexpr std::array<lua_CFunction, 3> taped = {hosts_clock<0>, hosts_clock<1>, hosts_clock<2>};
  if (raw_field(L, push_registry(L, Registry::loaded), LUA_OSLIBNAME) != LUA_TTABLE) return;
  const int os = lua_gettop(L);
  for (std::size_t which = 0; which < taped.size(); ++which, lua_settop(L, os)) {
    const std::string_view field = clock_names[which].substr(3);
    raw_field(L, os, field);
    if (lua_tocfunction(L, -1) != stock_lua().clocks[which]) continue;
    lua_pushcfunction(L, taped[which]);
    set_raw_field(L, os, field);
  }
}

void prepare_library(lua_State* L) {
  tape_clocks(L);
  // Until the base has been named.
  const int engine = push_registry(L, Registry::engine);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &anchored_key);
  copy_entries(L, -1, engine);
  lua_pushcfunction(L, stock_lua().find);
  keep_string_find(L);
  if (Runtime::of(L).world.options().native_order) return;
  lua_pushglobaltable(L);
  for (const auto& [name, function] : {std::pair("pairs", &base_pairs), {"next", &base_next}}) {
    lua_pushcfunction(L, function);
    set_raw_field(L, -2, name);
  }
}

}  // namespace

Adoption::Adoption(Source source, SaverOptions options)
    : options_{.limits = options.limits,
               .saves = std::move(options.saves),
               .stale_tasks = options.stale_tasks,
               .native_order = !options.ordered_pairs,
               .save_host = std::move(options.save_host),
               .load_host = std::move(options.load_host),
               .missing = options.missing,
               .userdata = std::move(options.userdata)},
      references_(options.references),
      program(std::make_shared<Program>(std::move(source), true)) {
  check_userdata_types(options_.userdata);
  guard_callback(options_.save_host, "save_host");
  guard_callback(options_.load_host, "load_host");
  random = Random::seeded(0);
}

std::shared_ptr<Adoption> Adoption::make(lua_State* L, Source source, SaverOptions options) {
  if (L == nullptr) fail("a Saver needs a lua_State");
  expect_known_layout();
  Owner adoption = std::make_shared<Adoption>(std::move(source), std::move(options));
  if (Vm* earlier = Vm::find(L)) {
    if (!earlier->is_adopted()) fail("the lua_State is a Game's, which saves it");
    if (!earlier->stamps().are_aside()) fail("a state from `new_state` can have only one Saver");
    static_cast<Adoption&>(Runtime::of(L).world).let_go("a newer Saver has taken over the lua_State");
  }
  // Its finalizer runs when the state closes. It is older than all that a save can hold, and so runs after
  // theirs.
  Owner** sentinel = nullptr;
  protect(L, [&](lua_State* inner) {
    // An earlier Saver's entries are not the engine's.
    if (lua_rawgetp(inner, LUA_REGISTRYINDEX, &anchored_key) == LUA_TNIL) {
      push_anchored_objects(inner);
      lua_rawsetp(inner, LUA_REGISTRYINDEX, &anchored_key);
    }
    sentinel = new (lua_newuserdatauv(inner, sizeof(Owner*), 0)) Owner*(nullptr);
    lua_createtable(inner, 0, 1);
    lua_pushcfunction(inner, finalize);
    lua_setfield(inner, -2, "__gc");
    lua_setmetatable(inner, -2);
    lua_rawsetp(inner, LUA_REGISTRYINDEX, &sentinel_key);
  });
  adoption->runtime = std::make_shared<Runtime>(*adoption, adoption->program, L, prepare_library);
  adoption->state = std::make_shared<AdoptedState>(
      adoption->runtime, adoption->watch.emplace(*adoption->runtime), adoption->references_);
  protect(L, note_own_keys);
  *sentinel = new Owner(adoption);
  return adoption;
}

int Adoption::finalize(lua_State* L) {
  const std::unique_ptr<Owner> owner(std::exchange(*static_cast<Owner**>(lua_touserdata(L, 1)), nullptr));
  if (owner && (*owner)->ending == nullptr) (*owner)->let_go("the lua_State has been closed");
  return 0;
}

void Adoption::let_go(const char* reason) {
  ending = reason;
  runtime->is_muted = true;
  runtime->vm.disown();
}

Slots Adoption::store(bool waits) {
  if (waits) background.wait();
  return Slots(options_.saves, options_.limits, program->manifest().version);
}

nlohmann::json Adoption::list_slots() {
  nlohmann::json list = nlohmann::json::array();
  for (const Slot& slot : store().list()) {
    list.push_back(json_of(slot));
    if (slot.error.empty()) list.back().erase("error");
  }
  return list;
}

void Adoption::expect_booted(std::string_view call) const {
  if (!state->basis) fail("cannot {} before `end_boot`: call that once the scripts have loaded", call);
}

}  // namespace moonstate::detail
