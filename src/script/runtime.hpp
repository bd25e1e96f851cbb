#pragma once

#include <span>
#include <unordered_map>

#include "script/bindings/host_objects.hpp"
#include "script/boot_notes.hpp"
#include "script/library/traversal.hpp"
#include "script/modules/loaded_text.hpp"
#include "script/modules/program.hpp"
#include "script/world.hpp"
#include "vm/layout/self_test.hpp"
#include "vm/vm.hpp"

namespace moonstate::detail {

/// The tables that a runtime keeps in the registry.
enum class Registry {
  base,
  globals,
  /// Each script's environment: by position, by its name, and in `file_envs` by its file.
  script_envs,
  file_envs,
  module_env,
  /// Functions that scripts have assigned since the last scrub.
  pending,
  loaded,
  /// A record of each file that has run, by its dotted name.
  modules,
  /// Each compiled file, by its path.
  chunks,
  /// Name to value, for what the base holds that is no table.
  permanents,
  shared,
  transient,
  /// The cursor of each unfinished traversal by `next`.
  walks,
  tasks,
  due,
  events,
  /// The tables of `game.shared` that went to the state above, and those that came from the one below.
  lent,
  borrowed,
  handles,
  objects,
  /// From each stand-in to its label; and a list of what play had changed in things that a patch has removed.
  stand_ins,
  dormant,
  /// By its name, each table that was there before boot: `{table, a copy of it from then, its metatable}`.
  host_tables,
  /// Entries of a task list, which a load is to start.
  new_tasks,
  /// A `FileRuns` for each file that has run otherwise than once, as a module or a script.
  runs,
  // Where `_G` is an ordinary table: what it has held of the base since boot; the names of those that play
  // has removed; and the table that `require` reads.
  library_globals,
  hidden,
  package,
  /// The keys are the tables of `StateTraits::binder_tables`.
  binder_tables,
  /// A list of all that boot left, for as long as a load may need it.
  boot_objects,
  /// In a host's own state, a list of the tables and functions of boot's that the host held references to.
  held,
  /// In a host's own state: what its registry and its base hold out of scripts' sight, as `HiddenState` lists
  /// it.
  engine,
  /// What a Saver knows of the engine, and does not save.
  notes,
  /// From each object of the base to its name; and those objects, in the order in which they were named.
  named,
  named_in_order,
  /// From each userdata of the base to its bytes when boot ended.
  userdata_bytes,
  /// From each path or name that `game.external` was given to `true` or its table.
  externals,
  /// For some cursors of `walks`, the place of each key. It only saves time.
  key_places,
  /// What the host keeps for saves. It is nil until there is something, unless the state is the host's own.
  kept,
  count,
};

class StateTraits;

/// A task that is running now. They nest, as one emits or spawns.
struct RunningTask {
  lua_State* thread;
  RunningTask* outer;
  /// 0 for no limit.
  lua_Integer ticks = 1;
  bool waits_for_event = false;
  bool is_cancelled = false;
};

/// One game state's Lua: a fresh lua_State with the base, the environments and the scheduler.
///
/// Whatever a script can observe lives in its heap, or in `objects`, so that a rollback restores it.
class Runtime : public std::enable_shared_from_this<Runtime> {
 public:
  /// Plain numbers, kept in the Lua heap.
  struct Counters {
    /// Counts the ticks that this state has been on top.
    lua_Integer clock = 0;
    lua_Integer waits_begun = 0;
    bool has_pending = false;
    bool has_booted = false;
  };

  Runtime(World& world, std::shared_ptr<const Program> program, std::string name);
  /// Around a host's own state, whose globals are the base. `prepare` may add to them first, and may raise.
  Runtime(World& world, std::shared_ptr<const Program> program, lua_State* hosts,
          void (*prepare)(lua_State*));
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  static Runtime& of(lua_State* L) { return *static_cast<Runtime*>(Vm::of(L).owner()); }

  /// Runs the top level of each script, and then requires those files.
  void boot(std::span<const std::string> modules);
  void end_boot();
  /// These tell the host, once for each change.
  void announce_ending() noexcept;
  void announce_restored() noexcept;
  /// Its key in `package.loaded` is `as`, or else its dotted name.
  void require_file(const std::string& file, const std::string& as = "");
  /// The thread on which the host may work now.
  lua_State* L() const { return vm.main(); }
  /// Calls the function below its arguments on the main thread, outside any task. Throws ScriptError.
  void call(int arguments, int results);
  /// Before a script's code runs. Unless a task is running already, it has the whole budget again.
  void begin_run() {
    if (running != nullptr) return;
    vm.renew_budget();
    if (key_order) key_order->forget_tables();
  }
  /// `lua_resume`. Never raises.
  int resume(lua_State* thread, lua_State* from, int arguments, int& results) const {
    if (world.probe != nullptr) world.probe->running = thread;
    const int status = lua_resume(thread, from, arguments, &results);
    if (world.probe != nullptr) world.probe->running = from;
    return status;
  }

  [[noreturn]] void fail_for_script(std::string_view unknown) const;
  bool has_plain_globals() const { return program->manifest().has_plain_globals(); }

  World& world;
  const std::shared_ptr<const Program> program;
  const std::string name;
  const std::vector<ScriptFile>& scripts;

  const bool knows_layout = layout_is_known();
  /// The same each time that a debugger plays its birth again.
  const std::uint64_t serial = ++world.progress.runtimes;
  /// Its realm; null until that exists.
  StateTraits* realm = nullptr;
  Counters* counters = nullptr;
  RunningTask* running = nullptr;
  /// While true, its code prints nothing, asks for nothing, and starts or wakes no task.
  bool is_muted = false;
  const void* script_metatable = nullptr;
  const void* module_metatable = nullptr;
  /// The files that are being required, outermost first.
  std::vector<std::string> loading;
  struct Site {
    std::string file;
    int line = 0;
  };
  /// Where `load` was called during play, by the hash of the chunk's name.
  using LoadSites = std::unordered_map<std::size_t, Site>;
  LoadSites load_sites;
  /// How often boot has loaded each text, by its hash.
  std::unordered_map<lua_Integer, int> boot_loads;
  /// The texts that a save or a transition has brought, for the functions that are made of them.
  LoadedTexts texts;
  /// What a host that loads files itself has called their chunks, and what it put before the last one's path.
  std::map<std::string, std::string, std::less<>> chunk_names;
  std::string chunk_prefix = "@";
  BootNotes boot_notes;
  /// Whether `Registry::permanents` has grown since a realm last read it.
  bool has_new_names = false;
  /// Lua's own `os.clock`, `os.date` and `os.time`.
  std::array<lua_CFunction, 3> clocks{};
  lua_CFunction exit = nullptr;
  HostObjects objects;
  std::optional<KeyOrder> key_order;
  /// Last, since its finalizers use the rest.
  Vm vm;

 private:
  void make_registry_tables(lua_State* L);
  void build(lua_State* L);
  void end_base();
  void check_pins();

  bool is_in_hosts_hands_ = false;
};

inline const void* key_of(Registry table) {
  static const std::array<char, static_cast<std::size_t>(Registry::count)> keys{};
  return &keys[static_cast<std::size_t>(table)];
}

/// Returns its index. Never raises.
inline int push_registry(lua_State* L, Registry table) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, key_of(table));
  return lua_gettop(L);
}

/// Pops the table that is to be the kept one from now on.
inline void replace_registry(lua_State* L, Registry table) {
  lua_rawsetp(L, LUA_REGISTRYINDEX, key_of(table));
}

/// Replaces the error on top of `L` by its message.
void error_to_text(lua_State* L);

/// Such an error says nothing of the script that raised it.
inline bool is_lack_of_memory(const Error& error) {
  return std::string_view(error.what()).ends_with("not enough memory");
}

}  // namespace moonstate::detail
