#pragma once

#include <lua.hpp>
#include <moonstate/bindings.hpp>

namespace moonstate::detail {

class Runtime;

/// What a Handle holds. Its id is never used again, by any state.
struct Anchor {
  std::weak_ptr<Runtime> runtime;
  lua_Integer id;
};

/// The C++ objects of one state. A userdata holds only the number of its slot, so a rollback of the Lua heap
/// never copies an object as bytes.
class HostObjects {
 public:
  struct Entry {
    std::shared_ptr<void> pointer;
    const std::pair<const std::type_index, TypeBinding>* type = nullptr;
  };
  struct Slots {
    std::vector<Entry> entries;
    std::vector<std::size_t> unused;
  };

  /// Null unless the value is a live host object. Never raises.
  const Entry* at(lua_State* L, int index) const;
  /// Pushes the object's one userdata. May raise, so `entry` must outlive the protected call.
  void push(lua_State* L, const Entry& entry);
  static int finalize(lua_State* L);

  Slots slots;
  /// The handles that were given out, to let go of their values once the host has.
  std::map<lua_Integer, std::weak_ptr<const Anchor>> anchors;
  std::size_t anchors_after_sweep = 0;

 private:
  struct Box {
    const HostObjects* owner;
    std::size_t slot;
  };
};

}  // namespace moonstate::detail
