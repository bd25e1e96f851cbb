#pragma once

#include <future>
#include <moonstate/game.hpp>

namespace moonstate {

namespace detail {
class Adoption;
class RealmImage;
}  // namespace detail

struct SaverOptions {
  /// Only those on saves count: the state is the engine's.
  Limits limits;
  StaleTasks stale_tasks = StaleTasks::fail;
  Missing missing = Missing::fail;
  /// Replaces `pairs` and `next` by those of a Game, whose order a load repeats. Without them, a coroutine
  /// that waits inside a traversal is refused, and a loaded game may visit keys in another order.
  bool ordered_pairs = false;
  std::vector<UserdataType> userdata;
  /// The engine's own section of each save and checkpoint, as in a Game's Options.
  std::function<nlohmann::json()> save_host;
  std::function<void(const nlohmann::json& data)> load_host;
};

/// Saves and loads an engine's own lua_State, with patches. The engine keeps its allocator, loop and binder.
///
///     Saver saver(L, Source::folder("data"));   // after libraries and bindings, which are saved by name
///     luaL_dofile(L, "data/main.lua");
///     saver.end_boot();
///
/// A call that fails throws Error, raises no Lua error, and leaves the stack as it was. Once the state has
/// been closed, or has a newer Saver, every call fails.
class Saver {
 public:
  /// A chunk is the Source's file with the longest match on whole parts of its path. Name, version and
  /// migrations come from the Source too.
  Saver(lua_State* L, Source source, SaverOptions options = {});
  Saver(Saver&&) noexcept;
  Saver& operator=(Saver&&) noexcept;
  /// Waits for saves in the background. The state stays usable.
  ~Saver();

  /// Like `luaL_newstate`, on moonstate's allocator. Such a state can have checkpoints, and its objects with
  /// finalizers keep their order of creation. Close it with `lua_close`.
  static lua_State* new_state();

  /// Lets a coroutine be saved while it waits with this continuation, whose context must be a plain integer.
  /// The C function's stack comes back from the save, which is untrusted, so `function` must check it.
  void continuation(std::string name, int (*function)(lua_State*, int, std::intptr_t));
  /// Optional, before the scripts load: has `math.random` give their top levels what it gave in the boot of
  /// that save.
  void begin_load(const Snapshot& save);
  /// Once the scripts have loaded. All that they have left then stays alive, so that a load can start from
  /// it.
  void end_boot();

  /// Pushes a table that is saved too, for the engine's callbacks and coroutines. It is always the same one.
  void push_kept();

  /// `info` is for a save menu.
  Snapshot capture(const nlohmann::json& info = nullptr);
  /// Captures now, and encodes and writes on another thread. Saves land in order.
  [[nodiscard]] std::future<void> save_in_background(const Slots& store, const std::string& slot,
                                                     const nlohmann::json& info = nullptr);
  /// In place, after a boot or after any amount of play. If it throws, the state is the one that was playing,
  /// unless that is an ErrorAfterLoad.
  LoadReport restore(const Snapshot& save, const LoadOptions& options = {});

  /// One value, with its closures and coroutines. What boot made goes by name, with play's changes.
  Snapshot capture(int index);
  /// Pushes it. The objects of boot's that it names become as they were then; the globals stay.
  LoadReport restore_value(const Snapshot& value, const LoadOptions& options = {});

  class Checkpoint {
    friend class Saver;
    std::shared_ptr<const detail::RealmImage> image_;
    nlohmann::json host_;
  };
  /// For a state from `new_state` in which no call is active. It covers all of it, the stack and the registry
  /// too.
  Checkpoint checkpoint();
  /// It is exact, or it throws before it changes anything.
  void rollback(const Checkpoint& checkpoint);

 private:
  detail::Adoption& adoption() const;

  std::shared_ptr<detail::Adoption> adoption_;
};

}  // namespace moonstate
