#pragma once

#include <filesystem>
#include <future>
#include <moonstate/game.hpp>
#include <optional>
#include <string_view>

namespace moonstate {

namespace detail {
class Adoption;
class RealmImage;
}  // namespace detail

/// What becomes of a `luaL_ref`, or an entry under a light userdata, that play has put in the registry.
enum class References {
  /// It refuses the save, unless it is to something that a load fills in place or that the kept table has.
  refuse,
  /// The engine saves the numbers itself. A load gives each number its object again.
  saved,
  /// They belong to the process.
  external,
};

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
  References references = References::refuse;
  /// The folder of the slots.
  std::filesystem::path saves = "saves";
};

/// How a script's `game.save` or `game.load` went.
struct Served {
  bool is_save = true;
  std::string slot;
  /// Empty if it succeeded.
  std::string error;
  /// That of a load.
  LoadReport report;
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
  /// Before `end_boot`: what `game.external` does, for a name or for the table at an index.
  void external(const std::string& name);
  void external(int index);
  /// `luaL_loadbuffer`, for scripts that the Source lacks or has in another form. It pushes the chunk, or
  /// throws.
  void load_chunk(std::string_view bytes, const std::string& name);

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

  /// As a Game's.
  std::uint64_t checksum();

  /// These use `SaverOptions::saves`.
  void save(const std::string& slot, const nlohmann::json& info = nullptr);
  [[nodiscard]] std::future<void> save_in_background(const std::string& slot,
                                                     const nlohmann::json& info = nullptr);
  LoadReport load(const std::string& slot, const LoadOptions& options = {});
  Slots save_slots();
  /// Call it when no script is running. It makes the saves and loads that scripts have asked for, and tells
  /// of those and of their saves in the background that have ended, or with `waits` of all.
  std::vector<Served> serve(bool waits = false);

  /// One value, with its closures and coroutines. What boot made goes by name, with play's changes.
  Snapshot capture(int index);
  /// Pushes it. The objects of boot's that it names become as they were then; the globals stay.
  LoadReport restore_value(const Snapshot& value, const LoadOptions& options = {});

  class Checkpoint {
    friend class Saver;
    std::shared_ptr<const detail::RealmImage> image_;
    nlohmann::json host_;
    std::int64_t tick_ = 0;
    std::int64_t turn_ = 0;
    std::uint64_t mark_ = 0;
  };
  /// For a state from `new_state` in which no call is active. It covers all of it, the stack and the registry
  /// too.
  Checkpoint checkpoint();
  /// It is exact, or it throws before it changes anything.
  void rollback(const Checkpoint& checkpoint);

  /// For moonstate's own use.
  detail::Adoption& adoption() const;

 private:
  std::shared_ptr<detail::Adoption> adoption_;
};

}  // namespace moonstate
