#include "realm/realm.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <utility>

#include "apply/apply.hpp"
#include "graph/expect.hpp"
#include "graph/function_name.hpp"
#include "graph/path.hpp"
#include "plan/closures.hpp"
#include "realm/base_userdata.hpp"
#include "script/bindings/host_values.hpp"
#include "script/library/base_library.hpp"
#include "script/library/externals.hpp"
#include "script/library/plain_globals.hpp"
#include "script/modules/loading_functions.hpp"
#include "script/modules/module_paths.hpp"
#include "script/modules/modules.hpp"
#include "script/tasks/game_module.hpp"

namespace moonstate::detail {
namespace {

/// A C library's own buffers lie in the registry and in upvalues, where no script can name them.
bool is_in_sight_of_scripts(std::string_view name, const void* /*bytes*/) {
  const auto starts_hidden_step = [](char a, char b) { return a == '/' && b >= '0' && b <= '9'; };
  return !name.starts_with('(') && std::ranges::adjacent_find(name, starts_hidden_step) == name.end();
}

constexpr std::array<Native, 3> saved_natives = {{{"coroutine.wrap", call_wrapped, 1},
                                                  {"string.gmatch", step_gmatch, 4},
                                                  {missing_native, call_missing, 1}}};

constexpr std::array<Resumable, 5> saved_resumables = {{{base_dofile, finish_dofile, 1, false, 0},
                                                        {base_pcall, finish_pcall, 1, true, 0},
                                                        {base_xpcall, finish_pcall, 3, true, 2},
                                                        {game_call, finish_game_call, 1, false, 0},
                                                        {base_pairs, finish_pairs, 1, false, 0}}};

}  // namespace

Realm::Realm(std::shared_ptr<Runtime> its_runtime)
    : runtime(std::move(its_runtime)), catalog([this](const std::string& file) { return compile(file); }) {
  boot_record = {runtime->world.tick, runtime->world.random.to_text()};
  runtime->realm = this;
  code = &catalog;
  has_stamps = true;
  has_transient_fields = true;
  natives = saved_natives;
  resumables = saved_resumables;
  if (runtime->world.options().native_order) unordered_iterator = base_next;
  read_base();
}

void Realm::read_names() {
  if (std::exchange(runtime->has_new_names, false)) read_base();
  const Inspector inspector(L());
  if (inspector.knows_layout())
    protect(L(), [&](lua_State* inner) { read_externals(inner, inspector, *this); });
}

void Realm::read_base() {
  permanents.clear();
  host_tables.clear();
  const Inspector inspector(L());
  protect(L(), [&](lua_State* inner) {
    read_permanents(inner, inspector, push_registry(inner, Registry::permanents), permanents);
    for_each_entry(inner, push_registry(inner, Registry::binder_tables),
                   [&] { binder_tables.insert(inspector.at(-2).bits); });
    // Without the layout nothing is saved, and only the inspector that met an object can find it again.
    if (!inspector.knows_layout()) return;
    for_each_entry(inner, push_registry(inner, Registry::host_tables), [&] {
      const int entry = lua_gettop(inner);
      for (int part = 1; part <= 3; ++part) lua_rawgeti(inner, entry, part);
      const std::array parts = {inspector.at(-3), inspector.at(-2), inspector.at(-1)};
      host_tables.push_back({std::string(text_at(inner, entry - 1)), parts[0], parts[1], parts[2]});
    });
  });
  std::ranges::sort(host_tables, {}, &HostTable::name);
}

Realm::Realm(World& world, std::shared_ptr<const Program> program, std::string name, BootTerms terms)
    : Realm(std::make_shared<Runtime>(world, std::move(program), std::move(name))) {
  boot_record.required = std::move(terms.modules);
  runtime->boot_notes = std::move(terms.notes);
  runtime->boot(boot_record.required);
  runtime->boot_notes.has_read_outside |= world.options().native_order;
  const std::function counts = is_in_sight_of_scripts;
  if (world.options().on_new_state) protect(L(), [&](lua_State* L) { note_base_userdata(L, counts); });
  if (terms.is_for_load) lua_gc(L(), LUA_GCSTOP);
  take_baseline();
  if (!terms.is_for_load) boot.reset();
}

void Realm::take_baseline() {
  BootNotes& notes = runtime->boot_notes;
  boot_record.seeds = notes.seeds;
  boot_record.has_read_chance = notes.has_drawn || notes.has_read_clock;
  boot_record.has_read_outside = notes.has_read_outside;
  const CollectorPause pause(L());
  Graph graph;
  StateCapture booted = capture(graph);
  catalog.end_boot();
  Pins pins = Pins::find(booted.origins, std::exchange(notes.pinned_globals, {}),
                         std::exchange(notes.pinned_tables, {}));
  const Origins& origins =
      boot.emplace(Boot::of(std::move(graph), std::move(booted), std::move(pins))).origins;
  basis = std::make_shared<Basis>(boot->baseline, boot_record);
  const Inspector heap(L());
  for (NodeId id = 0; id < origins.end(); ++id) {
    if (origins.stamp(id) != 0)
      runtime->vm.stamps().set(block_of(heap, origins.object(id)), origins.stamp(id));
  }
}

void Realm::keep_boot_objects() {
  const Origins& origins = boot.value().origins;
  const HeapHeadroom headroom(runtime->vm.heap());
  const HeapView heap;
  protect(L(), [&](lua_State* L) {
    lua_createtable(L, static_cast<int>(origins.end()), 0);
    for (NodeId id = 0; id < origins.end(); ++id) {
      if (origins.stamp(id) == 0) continue;
      push_raw(L, origins.object(id).raw());
      lua_rawseti(L, 1, lua_Integer{id} + 1);
      runtime->vm.stamps().keep(block_of(heap, origins.object(id)));
    }
    replace_registry(L, Registry::boot_objects);
  });
}

void Realm::release_boot_objects() {
  boot.reset();
  protect(L(), [](lua_State* L) {
    lua_pushboolean(L, 0);
    replace_registry(L, Registry::boot_objects);
  });
}

SavedCode Realm::code_of(const Origins& origins) {
  SavedCode saved{{}, origins.repeated_files, origins.c_modules};
  for (const Origins::Closure& closure : origins.closures) {
    const std::string& file = closure.code->file;
    if (!is_loaded_text(file) || saved.texts.contains(file)) continue;
    LoadedText loaded = LoadedText::of(closure.code->facts.prototype).value();
    saved.texts[file] = {std::move(loaded.name), std::move(loaded.text)};
  }
  return saved;
}

void Realm::take_code(const SavedCode& saved) {
  for (const auto& [id, loaded] : saved.texts)
    runtime->texts.try_emplace(id, LoadedText{loaded.name, loaded.text});
  // A host's own state finds that out at each capture.
  if (runtime->vm.is_adopted()) return;
  protect(L(), [&](lua_State* L) {
    for (const std::string& file : saved.repeated_files) note_runs(L, file, FileRuns::repeated);
  });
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

const FunctionCode* Realm::identify(const Prototype* function) const {
  std::optional<LoadedText> loaded = LoadedText::of(function);
  if (!loaded) return nullptr;
  const std::string id = loaded->id();
  runtime->texts.try_emplace(id, std::move(*loaded));
  return code->find_same_code(id, function);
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

void Realm::refuse_unseen_changes() {
  read_names();
  protect(L(), [this](lua_State* L) { refuse_changed_base_userdata(L, *this); });
}

std::optional<CopyTerms> Realm::prepare_copy() {
  // Loaded text must be compiled, and the host asked about light userdata.
  if (runtime->program->manifest().saves_loaded_code ||
      std::ranges::any_of(runtime->world.options().userdata, &UserdataType::is_light))
    return std::nullopt;
  read_names();
  return CopyTerms();
}

StateCapture Realm::capture(Graph& graph, Reach reach, int extras, Digest* digest) {
  const CollectorPause pause(L());
  // What a capture allocates must not count against the game.
  const HeapHeadroom headroom(runtime->vm.heap());
  const Inspector inspector(L());
  find_types();
  read_names();
  prepare_capture(reach);
  StateRoots roots{reach};
  for (int index = -extras; index < 0; ++index) roots.extras.push_back(inspector.at(index));
  Capture capture(inspector, graph, *this, digest);
  StateCapture result;
  protect(L(), [&](lua_State* inner) {
    learn_code(inner, inspector);
    runtime->vm.stamps().catch_up(inner);
    find_roots(inner, inspector, *this, roots);
    runtime->vm.stamps().catch_up(inner);
    capture_from_roots(capture, graph, roots, result);
  });
  if (digest == nullptr) review(graph, result);
  has_met_transient_fields = has_met_transient_fields || !result.origins.with_transient_fields.empty();
  return result;
}

void Realm::apply(const Graph& document, const Plan& plan, const Origins& existing, const Step& first,
                  const Step& last, int results) {
  const HeapHeadroom headroom(runtime->vm.heap());
  const Inspector inspector(L());
  Applier applier(L(), inspector, document, plan, *this, existing);
  const auto work = [&](lua_State* inner) {
    applier.hold_partners();
    if (first) first(inner, applier);
    applier.run();
    last(inner, applier);
  };
  protect(L(), work, 0, results);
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
