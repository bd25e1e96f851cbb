#include "game/loading.hpp"

#include "format/host_json.hpp"
#include "game/late_modules.hpp"
#include "game/shared_defaults.hpp"
#include "persist/aliases.hpp"
#include "persist/restore.hpp"
#include "script/modules/module_paths.hpp"
#include "script/modules/modules.hpp"
#include "script/tasks/scheduler.hpp"
#include "snapshot/expect.hpp"
#include "snapshot/path.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {
namespace {

/// Between a restore and `commit`, stale tasks wait in these lists of `Kept::cargo`.
constexpr const char* ending_list = "ending";
constexpr const char* restarting_list = "restarting";

Random read_random(const Graph& graph, Datum owner) {
  return Random::from_text(expect_text(graph, graph.get(owner, "random"), "`random`"));
}

std::int64_t read_tick(const Graph& graph, Datum owner) {
  const std::int64_t tick = expect_integer(graph.get(owner, "tick"), "`tick`");
  if (tick < 0 || tick > INT64_MAX / 4) fail("the save is invalid: `tick` is out of range");
  return tick;
}

/// Less those that a patch has removed.
std::vector<std::string> read_boot_modules(const Graph& graph, Datum state, const Program& program) {
  std::vector<std::string> files;
  for (const Datum item :
       expect_list(graph, graph.get(graph.get(state, Tag::boot), "requires"), "`requires`")) {
    std::string file(expect_text(graph, item, "an item of `requires`"));
    if (file.ends_with(".lua") && may_reach(program, file) && program.text(file) != nullptr)
      files.push_back(std::move(file));
  }
  return files;
}

void append_to_cargo(lua_State* L, const char* list) {
  luaL_getsubtable(L, push_kept(L, Kept::cargo), list);
  lua_rotate(L, -3, -1);
  lua_rawseti(L, -2, static_cast<lua_Integer>(lua_rawlen(L, -2)) + 1);
  lua_pop(L, 2);
}

void drain_cargo(GameState& state, const char* list, void (*take)(lua_State*, int)) {
  protect(state.L(), [&](lua_State* L) {
    if (raw_field(L, push_kept(L, Kept::cargo), list) != LUA_TTABLE) return;
    lua_pushnil(L);
    set_raw_field(L, 1, list);
    for (lua_Integer i = 1; lua_rawgeti(L, 2, i) != LUA_TNIL; ++i, lua_settop(L, 2)) take(L, 3);
  });
}

bool has_transients(GameState& state) {
  bool has_any = false;
  protect(state.L(),
          [&](lua_State* L) { for_each_entry(L, push_kept(L, Kept::transient), [&] { has_any = true; }); });
  return has_any;
}

/// Holds the engine in a mode for as long as it lasts.
class Repeating {
 public:
  explicit Repeating(Engine& engine)
      : engine_(engine), before_(std::exchange(engine.repeat, Engine::Repeat::boot)) {}
  Repeating(const Repeating&) = delete;
  Repeating& operator=(const Repeating&) = delete;
  ~Repeating() { engine_.repeat = before_; }

 private:
  Engine& engine_;
  Engine::Repeat before_;
};

}  // namespace

Load::Undo::Undo(Engine& its_engine)
    : engine(&its_engine), tick(its_engine.tick), random(its_engine.random) {}

Load::Undo::~Undo() {
  if (engine == nullptr) return;
  engine->tick = tick;
  engine->random = random;
}

void Load::check_header(const Snapshot& snapshot) const {
  const Graph& graph = snapshot.graph();
  const Manifest& manifest = program_->manifest();
  if (graph.get(graph.root, "states").is_nil()) fail("it is not a game's save: it has no `states`");
  if (is_reload_) return;
  if (snapshot.game() != manifest.name)
    fail("the save is from another game: {}, not {}", spell_string(snapshot.game()),
         spell_string(manifest.name));
  if (expect_integer(graph.get(graph.root, "version"), "`version`") > manifest.version)
    fail("the save is from a newer version of the game: {}, and this is version {}", snapshot.version(),
         manifest.version);
}

Load::Load(Engine& engine, const Snapshot& snapshot, std::shared_ptr<const Program> program, bool is_reload)
    : engine_(engine), undo_(engine), program_(std::move(program)), is_reload_(is_reload) {
  expect_known_layout();
  check_header(snapshot);
  const Graph& graph = snapshot.graph();
  const auto saved_states = expect_list(graph, graph.get(graph.root, "states"), "`states`");
  // Boot may make things in the host, which its own data then overwrites.
  const Engine::Closed closed(engine);
  host_undo_.emplace(engine);
  bool has_undone_boot = false;
  {
    const Repeating repeating(engine);
    std::deque<Restorer> restorers;
    for (const Datum saved : saved_states) {
      engine.tick = read_tick(graph, graph.get(saved, Tag::boot));
      engine.random = read_random(graph, graph.get(saved, Tag::boot));
      const std::string name(expect_text(graph, graph.get(saved, "name"), "a state's `name`"));
      GameState& state = *states_.emplace_back(std::make_shared<GameState>(
          engine, program_, name, read_boot_modules(graph, saved, *program_), true));
      state.note_boot_objects();
      const HeapHeadroom headroom(state.runtime->vm.heap());
      restorers.emplace_back(state.L(), graph, state, state.baseline.get()).pin_baseline();
    }
    engine.tick = read_tick(graph, graph.root);
    has_undone_boot = restore_host(graph);
    for (std::size_t i = 0; i < states_.size(); ++i, restorers.pop_front())
      restore_state(graph, saved_states[i], *states_[i], restorers.front());
    for (std::size_t i = 1; i < states_.size(); ++i) {
      about("the new fields of game.shared", [&] {
        carry_defaults(*states_[i - 1], *states_[i], graph, graph.get(saved_states[i], "removed"));
      });
    }
  }
  engine.random = read_random(graph, graph.root);
  for (const auto& state : states_) lua_gc(state->L(), LUA_GCRESTART);
  migrate(snapshot.version());
  for (const auto& state : states_) {
    if (has_undone_boot) report_orphans(*state);
    state->boot_objects.clear();
  }
}

bool Load::restore_host(const Graph& graph) {
  const Options& options = engine_.options();
  const Datum saved = graph.get(graph.root, "host");
  if (!options.load_host && !saved.is_nil())
    report_.dropped.emplace_back("the host's data, since this game has no `load_host`");
  if (!options.load_host || (is_reload_ && !host_undo_->data)) return false;
  const bool has_objects =
      std::ranges::any_of(states_, [](const auto& state) { return !state->boot_objects.empty(); });
  const bool has_changed = has_objects && host_undo_->data && options.save_host() != *host_undo_->data;
  options.load_host(is_reload_ ? *host_undo_->data
                               : about("the host's data", [&] { return to_json(graph, saved); }));
  return has_changed;
}

/// What a patched top level makes is in no save, so the host may have forgotten it, or use its id for
/// another.
void Load::report_orphans(GameState& state) {
  if (state.boot_objects.empty()) return;
  lua_gc(state.L(), LUA_GCCOLLECT);
  std::map<std::string_view, int> counts;
  for (const auto& entry : state.boot_objects) {
    if (!entry.second.object.expired()) ++counts[entry.second.type->name];
  }
  for (const auto& [type, count] : counts) {
    report_.dropped.push_back(fmt::format(
        "the host's side of {} new {} that the state '{}' makes as it boots; make it again in a migration",
        count, type, state.runtime->name));
  }
}

void Load::restore_tasks(lua_State* L, const Graph& graph, Datum saved, Restorer& restorer) {
  for (const Datum task : expect_list(graph, graph.get(saved, Tag::tasks), "`$tasks`")) {
    expect_table(graph, task, "a task");
    const std::string* reason = restorer.retire_if_stale(graph.get(task, "thread"));
    if (reason == nullptr) {
      restorer.push(task);
      append_to_cargo(L, "waiting");
      continue;
    }
    if (restorer.stale_tasks == StaleTasks::fail)
      fail("a task {}; stale tasks can be dropped or restarted instead", *reason);
    const Datum start = graph.get(task, "start");
    const bool restarts = restorer.stale_tasks == StaleTasks::restart && start.is_node() &&
                          !graph.items(start.node()).empty() &&
                          restorer.has_code_for(graph.items(start.node())[0]);
    (restarts ? restorer.report.restarted : restorer.report.dropped).push_back("a task that " + *reason);
    restorer.push(graph.get(task, "thread"));
    append_to_cargo(L, ending_list);
    if (restarts) restorer.push(task);
    if (restarts) append_to_cargo(L, restarting_list);
  }
}

void Load::restore_state(const Graph& graph, Datum saved, GameState& state, Restorer& restorer) {
  const HeapHeadroom headroom(state.runtime->vm.heap());
  const Datum changes = graph.get(saved, Tag::changes);
  const std::vector<LateModule> late = find_late_modules(graph, graph.get(changes, modules_root));
  for (const LateModule& module : late) restorer.late_files.insert(module.file);
  restorer.stale_tasks = is_reload_ ? StaleTasks::restart : engine_.options().stale_tasks;
  read_aliases(graph, graph.get(saved, "aliases"), restorer.names(), false);
  protect(state.L(), [&](lua_State* L) {
    discard_all_tasks(L);
    clear_table(L, push_kept(L, Kept::cargo));
    restorer.begin();
    const std::array roots = {std::pair(graph.get(saved, "globals"), globals_root),
                              std::pair(graph.get(saved, "shared"), shared_root)};
    for (const auto& [table, root] : roots) restorer.pair(table, state.baseline->root(root));
    if (graph.has(roots[0].first.node(), Tag::meta))
      fail("the save is invalid: `globals` cannot have a metatable");
    // A patch may have boot require what play did before.
    for (const LateModule& module : late) {
      const Datum value = graph.get(graph.get(changes, loaded_root), module.name);
      const NodeId booted = state.baseline->root(module.name);
      if (value.is_node() && graph.is_table(value.node()) && booted != no_node &&
          state.baseline->graph().is_table(booted))
        restorer.pair(value, booted);
    }
    restorer.read_notes(graph.get(graph.get(saved, Tag::boot), "tables"));
    restore_tasks(L, graph, saved, restorer);
    for (const auto& root : roots) restorer.push(root.first);
    restorer.apply_changes(changes);
    restorer.finish();
  });
  state.baseline->index_stamps();
  drain_cargo(state, "waiting", adopt_task);
  refresh_late_modules(state, late, restorer.new_locals);
  for (const auto list : {&LoadReport::dropped, &LoadReport::restarted})
    (report_.*list)
        .insert((report_.*list).end(), (restorer.report.*list).begin(), (restorer.report.*list).end());
}

void Load::migrate(std::int64_t from) {
  if (from >= program_->manifest().version) return;
  for (const auto& migration : program_->migrations()) {
    if (migration.first <= from || migration.first > program_->manifest().version) continue;
    const std::string& file = migration.second;
    for (const auto& state : states_) {
      protect(
          state->L(), [&](lua_State* L) { push_chunk(L, file); }, 0, 1);
      state->runtime->call(0, 1);
      const auto add_arguments = [&](lua_State* L) {
        if (!lua_isfunction(L, 1)) fail("{}: a migration must return a function(globals, state_name)", file);
        push_kept(L, Kept::module_env);
        push_text(L, state->runtime->name);
      };
      protect(state->L(), add_arguments, 1, 3);
      state->runtime->call(2, 0);
    }
    report_.migrated.push_back(fmt::format("to version {} with {}", migration.first, file));
  }
}

LoadReport Load::commit() {
  undo_.engine = nullptr;
  host_undo_->dismiss();
  ++engine_.unrepeatable;
  engine_.program = program_;
  engine_.has_started = true;
  if (!is_reload_) engine_.posted.clear();
  engine_.replace_stack(states_);
  for (const auto& state : states_) drain_cargo(*state, ending_list, end_thread);
  for (const auto& state : states_) {
    // A reload empties transient globals as a load does.
    if (!is_reload_ || has_transients(*state)) Engine::dispatch(*state, "loaded");
    if (is_reload_) Engine::dispatch(*state, "reloaded");
  }
  for (const auto& state : states_) drain_cargo(*state, restarting_list, restart_task);
  return std::move(report_);
}

}  // namespace moonstate::detail
