// The values that a host keeps across saves, in `Registry::kept` of the states that they belong to.
#include "base/fail.hpp"
#include "game/calls.hpp"
#include "game/runner.hpp"
#include "script/bindings/host_values.hpp"

namespace moonstate {

using namespace detail;

std::optional<std::string> detail::key_of_kept(Runtime& runtime, const Handle& value) {
  std::optional<std::string> found;
  protect(runtime.L(), [&](lua_State* L) {
    push_value(L, value);
    if (!lua_istable(L, push_registry(L, Registry::kept))) return;
    for_each_entry(L, 2, [&] {
      if (lua_rawequal(L, 1, -1) != 0 && (!found || text_at(L, -2) < *found)) found = text_at(L, -2);
    });
  });
  return found;
}

void Game::keep(const std::string& key, const Handle& value) {
  const auto held = runner();
  const std::shared_ptr<Runtime> owner = value.is_valid() ? value.anchor()->runtime.lock() : nullptr;
  if (value.anchor() != nullptr && (!owner || &owner->world != held.get()))
    fail("the handle is outdated, or is another game's");
  if (held->is_at_rest()) ++held->unrepeatable;
  const Taping taping(*held, {HostCall::Kind::gap, "changed what it keeps"},
                      held->is_at_rest() && held->has_started);
  const auto set_in = [&](Runtime& runtime) {
    protect(runtime.L(), [&](lua_State* L) {
      const bool is_owner = &runtime == owner.get();
      if (const int kept = push_registry(L, Registry::kept); lua_isnil(L, kept)) {
        if (!is_owner) return;
        lua_newtable(L);
        replace_registry(L, Registry::kept);
        push_registry(L, Registry::kept);
      }
      push_value(L, is_owner ? Value(value) : Value());
      set_raw_field(L, -2, key);
    });
  };
  if (owner) return set_in(*owner);
  held->expect_open();
  for (const auto& state : held->stack) set_in(*state->runtime);
}

Handle Game::kept(const std::string& key) const {
  const auto held = runner();
  held->expect_open();
  Handle value;
  for (auto state = held->stack.rbegin(); state != held->stack.rend() && value.anchor() == nullptr; ++state) {
    protect((*state)->L(), [&](lua_State* L) {
      push_registry(L, Registry::kept);
      if (lua_istable(L, 1) && raw_field(L, -1, key) != LUA_TNIL) value = handle_at(L, -1);
    });
  }
  return value;
}

}  // namespace moonstate
