// The values that a host keeps across saves, in `Registry::kept` of the states that they belong to.
#include "base/fail.hpp"
#include "game/runner.hpp"
#include "script/bindings/host_values.hpp"

namespace moonstate {

using namespace detail;

void Game::keep(const std::string& key, const Handle& value) {
  const auto held = runner();
  const std::shared_ptr<Runtime> owner = value.is_valid() ? value.anchor()->runtime.lock() : nullptr;
  if (value.anchor() != nullptr && (!owner || &owner->world != held.get()))
    fail("the handle is outdated, or is another game's");
  if (held->is_at_rest()) ++held->unrepeatable;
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
