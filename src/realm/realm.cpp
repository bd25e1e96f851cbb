#include "realm/realm.hpp"

#include "apply/apply.hpp"
#include "graph/expect.hpp"
#include "graph/function_name.hpp"
#include "graph/path.hpp"
#include "plan/stand_ins.hpp"
#include "script/bindings/host_values.hpp"
#include "script/library/base_library.hpp"
#include "script/library/plain_globals.hpp"
#include "script/modules/loading_functions.hpp"
#include "script/modules/module_paths.hpp"
#include "script/modules/modules.hpp"
#include "script/tasks/game_module.hpp"

namespace moonstate::detail {
namespace {

constexpr std::array<Native, 3> saved_natives = {{{"coroutine.wrap", call_wrapped, 1},
                                                  {"string.gmatch", step_gmatch, 4},
                                                  {missing_native, call_missing, 1}}};

constexpr std::array<Resumable, 5> saved_resumables = {{{base_dofile, finish_dofile, 1, false, 0},
                                                        {base_pcall, finish_pcall, 1, true, 0},
                                                        {base_xpcall, finish_pcall, 3, true, 2},
                                                        {game_call, finish_game_call, 1, false, 0},
                                                        {base_pairs, finish_pairs, 1, false, 0}}};

}  // namespace

Realm::Realm(std::shared_ptr<Runtime> its_runtime, std::vector<std::string> modules)
    : boot_tick(its_runtime->world.tick),
      boot_random(its_runtime->world.random),
      boot_modules(std::move(modules)),
      runtime(std::move(its_runtime)),
      catalog([this](const std::string& file) { return compile(file); }) {
  code = &catalog;
  has_stamps = true;
  has_transient_fields = true;
  natives = saved_natives;
  resumables = saved_resumables;
  if (runtime->world.options().native_order) unordered_iterator = base_next;
  const Inspector inspector(L());
  protect(L(), [&](lua_State* inner) {
    read_permanents(inner, inspector, push_registry(inner, Registry::permanents), permanents);
    for_each_entry(inner, push_registry(inner, Registry::binder_tables),
                   [&] { binder_tables.insert(inspector.at(-2).bits); });
  });
}

Realm::Realm(World& world, std::shared_ptr<const Program> program, std::string name, BootTerms terms)
    : Realm(std::make_shared<Runtime>(world, std::move(program), std::move(name)), std::move(terms.modules)) {
  begin_boot(std::move(terms.notes));
  try {
    runtime->boot(boot_modules);
  } catch (...) {
    // A finalizer may still draw.
    runtime->boot_notes.on_first_draw = nullptr;
    throw;
  }
  if (terms.is_for_load) lua_gc(L(), LUA_GCSTOP);
  end_boot();
}

void Realm::begin_boot(BootNotes notes) {
  runtime->boot_notes = std::move(notes);
  runtime->boot_notes.on_first_draw = [this] { at_first_draw_ = capture(before_world_); };
}

void Realm::end_boot() {
  BootNotes& notes = runtime->boot_notes;
  const CollectorPause pause(L());
  Graph graph;
  StateCapture booted = capture(graph);
  catalog.end_boot();
  files_run_in_boot = booted.files_run_by_path;
  baseline = std::make_shared<Baseline>(std::move(graph), std::move(booted), catalog, false);
  if (at_first_draw_) baseline->pin_changes_since(before_world_, *at_first_draw_);
  at_first_draw_.reset();
  before_world_ = {};
  baseline->pin(std::exchange(notes.pinned_globals, {}), std::exchange(notes.pinned_tables, {}));
  stamp_boot_objects();
}

void Realm::stamp_boot_objects() {
  baseline->choose_stamps();
  const Inspector heap(L());
  const Origins& origins = baseline->origins();
  for (NodeId id = 0; id < origins.end(); ++id) {
    const Origin& origin = origins.object(id);
    if (origins.stamp(id) == 0) continue;
    runtime->vm.stamps().set(
        origin.is_cell() ? heap.cell_of(origin.raw(), origin.upvalue) : heap.block(origin.raw()),
        origins.stamp(id));
  }
}

ChunkFacts Realm::compile(const std::string& file) const {
  if (!may_reach(*runtime->program, file)) fail("it is outside the game's folder");
  const Inspector inspector(L());
  const Prototype* chunk = nullptr;
  protect(L(), [&](lua_State* inner) {
    push_chunk(inner, file);
    chunk = inspector.prototype_of(inspector.at(-1));
  });
  return read_chunk_facts(chunk);
}

void Realm::learn_code(lua_State* L, const Inspector& inspector) {
  if (!inspector.knows_layout()) return;
  for_each_entry(L, push_registry(L, Registry::chunks), [&] {
    if (!catalog.has(text_at(L, -2)))
      catalog.add(std::string(text_at(L, -2)), read_chunk_facts(inspector.prototype_of(inspector.at(-1))));
  });
  lua_pop(L, 1);
}

const FunctionCode* Realm::identify(const HeapView& heap, Raw closure) const {
  std::optional<LoadedText> loaded = LoadedText::of(heap.prototype_of(closure));
  if (!loaded) return nullptr;
  const std::string id = loaded->id();
  runtime->texts.try_emplace(id, std::move(*loaded));
  return code->find_same_code(id, heap.prototype_of(closure));
}

void Realm::forget_texts() {
  if (!runtime->program->manifest().saves_loaded_code) return;
  runtime->texts.clear();
  protect(L(), [&](lua_State* inner) {
    const int chunks = push_registry(inner, Registry::chunks);
    for_each_entry(inner, chunks, [&] {
      if (!is_loaded_text(text_at(inner, -2))) return;
      catalog.forget(text_at(inner, -2));
      lua_pushvalue(inner, -2);
      lua_pushnil(inner);
      lua_rawset(inner, chunks);
    });
  });
}

void Realm::clear_transients(lua_State* L) const {
  const int table = lua_gettop(L) + 1;
  for (const NodeId id : baseline->origins().with_transient_fields) {
    push_raw(L, baseline->origins().object(id).raw());
    if (push_transient_keys(L, table)) {
      for_each_entry(L, table, [&] {
        if (!is_transient_key(L, table + 1, -2)) return;
        lua_pushvalue(L, -2);
        lua_pushnil(L);
        lua_rawset(L, table);
      });
    }
    lua_settop(L, table - 1);
  }
  hide_library_globals(L);
}

StateCapture Realm::capture(Graph& graph, Reach reach, bool with_extra) {
  const CollectorPause pause(L());
  // What a capture allocates must not count against the game.
  const HeapHeadroom headroom(runtime->vm.heap());
  const Inspector inspector(L());
  find_types();
  StateRoots roots;
  if (with_extra) roots.extra = inspector.at(-1);
  Capture capture(inspector, graph, *this);
  StateCapture result;
  protect(L(), [&](lua_State* inner) {
    learn_code(inner, inspector);
    runtime->vm.stamps().catch_up(inner);
    find_roots(inner, inspector, reach, roots);
    add_roots(inner, inspector, reach, roots);
    runtime->vm.stamps().catch_up(inner);
    capture_from_roots(capture, roots, result);
  });
  review(graph, result);
  has_met_transient_fields = has_met_transient_fields || !result.origins.with_transient_fields.empty();
  return result;
}

void Realm::apply(const Graph& document, const Plan& plan, Baseline& existing,
                  const std::function<void(lua_State*, Applier&)>& then, int results) {
  const HeapHeadroom headroom(runtime->vm.heap());
  const Inspector inspector(L());
  Applier applier(L(), inspector, document, plan, *this, existing.origins());
  const auto work = [&](lua_State* inner) {
    applier.run();
    if (then) then(inner, applier);
  };
  protect(L(), work, 0, results);
  for (const auto& [object, stamp] : applier.restamped) existing.restamp(object, stamp);
  if (!applier.restamped.empty()) existing.index_stamps();
}

void Realm::push_top_level(lua_State* L, std::string_view file) const { push_chunk(L, file); }

Refusal Realm::explain_nameless(std::string_view chunk_name) const {
  return explain_loaded(runtime->load_sites, chunk_name);
}

Refusal explain_loaded(const Runtime::LoadSites& sites, std::string_view chunk_name) {
  Refusal refusal{"it is a function that `load` made during play",
                  "keep the text, use a transient global, or put \"save_loaded_code\": true in game.json"};
  const auto site = sites.find(std::hash<std::string_view>()(chunk_name));
  if (site == sites.end()) return refusal;
  refusal.cause += fmt::format(", at {}:{}", site->second.file, site->second.line);
  refusal.file = site->second.file;
  refusal.line = site->second.line;
  return refusal;
}

}  // namespace moonstate::detail
