#pragma once

#include <moonstate/bindings.hpp>
#include <moonstate/detail/lua.hpp>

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
    using Bound = std::pair<const std::type_index, TypeBinding>;
    static Entry of(std::shared_ptr<void> object, const Bound& type);

    /// By its type's hook. Throws only Error.
    nlohmann::json save() const;
    bool is_held_by_host() const { return pointer && original->use_count() > 1; }

    /// States and checkpoints share this, and it owns `original`, which the host's Values share.
    std::shared_ptr<void> pointer;
    const std::shared_ptr<void>* original = nullptr;
    const Bound* type = nullptr;
  };
  struct Slots {
    std::vector<Entry> entries;
    std::vector<std::size_t> unused;
  };

  /// Null unless the value is a live host object. Never raises.
  const Entry* at(lua_State* L, int index) const;
  /// The same for the bytes of a userdata.
  const Entry* in(std::string_view bytes) const {
    const auto* box = reinterpret_cast<const Box*>(bytes.data());
    return bytes.size() == sizeof(Box) && box->owner == this ? &slots.entries[box->slot] : nullptr;
  }
  /// Pushes the object's one userdata. May raise, so `entry` must outlive the protected call.
  void push(lua_State* L, const Entry& entry, std::string_view identity);
  /// The same in two steps, for a new object, so that nothing else holds it when the second raises.
  void set_pending(Entry entry);
  void push_pending(lua_State* L);
  /// `push` does not know the userdata of such a new object until one of these has told it: the first for the
  /// value at an index, when the host gets hold of it, and the second for all. They throw, and never raise.
  void remember(lua_State* L, int index);
  void remember_all(lua_State* L);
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

  void push_box(lua_State* L, std::size_t slot);

  std::size_t pending_slot_ = 0;
  bool has_unknown_userdata_ = false;
};

/// By the type's hook. Throws only Error.
std::shared_ptr<void> load_host_object(const TypeBinding& type, const nlohmann::json& data);

}  // namespace moonstate::detail
