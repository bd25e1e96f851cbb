#pragma once

#include <moonstate/saver.hpp>

#include "capture/state_traits.hpp"
#include "vm/protect.hpp"

namespace moonstate::detail {

/// What play can change in a host's own state where no global leads: entries of the registry, and the
/// upvalues, user values and metatables of the base. It copies those to `Registry::engine`, which is saved,
/// and back. Its members may raise, and throw for what cannot be saved.
class HiddenState {
 public:
  explicit HiddenState(References references) : references_(references) {}

  /// Once the base has its names.
  void end_base(lua_State* L);
  void end_boot(lua_State* L, const StateTraits& traits);

  void copy_out(lua_State* L, const StateTraits& traits);
  void copy_in(lua_State* L, const StateTraits& traits) const;
  /// Before a save, once it has been copied out.
  void refuse_what_is_left(lua_State* L, const StateTraits& traits) const;

 private:
  void note_new_permanents(lua_State* L);

  References references_;
  bool has_booted_ = false;
  /// How many of `Registry::named_in_order` have their places, and how many the base had.
  lua_Integer noted_ = 0;
  lua_Integer base_size_ = 0;
};

}  // namespace moonstate::detail
