#include "saver/adoption.hpp"

#include "base/fail.hpp"
#include "saver/stock_lua.hpp"
#include "script/library/base_library.hpp"

namespace moonstate::detail {
namespace {

const char sentinel_key = 0;

using Owner = std::shared_ptr<Adoption>;

void prepare_library(lua_State* L) {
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
               .stale_tasks = options.stale_tasks,
               .native_order = !options.ordered_pairs,
               .save_host = std::move(options.save_host),
               .load_host = std::move(options.load_host),
               .missing = options.missing,
               .userdata = std::move(options.userdata)},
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
    sentinel = new (lua_newuserdatauv(inner, sizeof(Owner*), 0)) Owner*(nullptr);
    lua_createtable(inner, 0, 1);
    lua_pushcfunction(inner, finalize);
    lua_setfield(inner, -2, "__gc");
    lua_setmetatable(inner, -2);
    lua_rawsetp(inner, LUA_REGISTRYINDEX, &sentinel_key);
  });
  adoption->runtime = std::make_shared<Runtime>(*adoption, adoption->program, L, prepare_library);
  adoption->state =
      std::make_shared<AdoptedState>(adoption->runtime, adoption->watch.emplace(*adoption->runtime));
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

void Adoption::expect_booted(std::string_view call) const {
  if (!state->basis) fail("cannot {} before `end_boot`: call that once the scripts have loaded", call);
}

}  // namespace moonstate::detail
