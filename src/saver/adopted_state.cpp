#include "saver/adopted_state.hpp"

#include "apply/revert.hpp"
#include "base/fail.hpp"
#include "base/hash.hpp"
#include "graph/content.hpp"
#include "saver/stock_lua.hpp"

namespace moonstate::detail {
namespace {

constexpr const char* held_root = "(held)";

/// Calls `visit` with each value that `luaL_ref` has put in the registry on top, in the order of the
/// references.
template <typename Visit>
void for_each_reference(lua_State* L, Visit visit) {
  lua_Integer last = 0;
  for_each_entry(L, LUA_REGISTRYINDEX, [&] { last += lua_isinteger(L, -2); });
  // One that has been given back may leave a gap.
  const int top = lua_gettop(L);
  for (lua_Integer key = LUA_RIDX_LAST + 1; key <= 2 * last; ++key, lua_settop(L, top)) {
    if (lua_rawgeti(L, LUA_REGISTRYINDEX, key) != LUA_TNIL) visit(key);
  }
}

}  // namespace

AdoptedState::AdoptedState(std::shared_ptr<Runtime> its_runtime, BootWatch& watch)
    : Realm(std::move(its_runtime), {}), watch_(watch) {
  natives = stock_lua().natives;
  resumables = stock_lua().resumables;
  unordered_iterator = stock_lua().next;
  host_thread = {reinterpret_cast<std::uintptr_t>(L()), Raw::thread};
  begin_boot({});
}

/// What boot has handed to the host, and what only that holds, has state too. It is loaded in place, so the
/// host's references stay good. May raise.
void AdoptedState::list_held_values(lua_State* L) {
  Stamps& stamps = runtime->vm.stamps();
  stamps.catch_up(L);
  const int values = lua_gettop(L);
  const int held = push_registry(L, Registry::held);
  lua_Integer count = 0;
  const auto take_top = [&](lua_Integer) {
    const bool is_lua_function = lua_isfunction(L, -1) && lua_iscfunction(L, -1) == 0;
    if ((lua_istable(L, -1) || is_lua_function) && stamps.of(lua_topointer(L, -1)) >= Stamp::first_of_play)
      lua_rawseti(L, held, ++count);
  };
  for_each_reference(L, take_top);
  for (int index = 1; index <= values; ++index, lua_settop(L, held)) {
    lua_pushvalue(L, index);
    take_top(0);
  }
}

void AdoptedState::end_hosts_boot() {
  const CollectorPause pause(L());
  lua_Debug frame;
  const int values = lua_getstack(L(), 0, &frame) == 0 ? lua_gettop(L()) : 0;
  if (lua_checkstack(L(), values) == 0) fail("not enough memory");
  for (int index = 1; index <= values; ++index) lua_pushvalue(L(), index);
  protect(
      L(), [this](lua_State* L) { list_held_values(L); }, values);
  watch_.end_boot();
  boot_random = watch_.first_draw.value_or(boot_random);
  runtime->end_boot();
  end_boot();
  runtime->vm.stamps().end_boot();
  keep_boot_objects();
  digest_boot();
}

const void* AdoptedState::block_of(const HeapView& heap, NodeId id) const {
  const Origin& origin = baseline->origins().object(id);
  return origin.is_cell() ? heap.cell_of(origin.raw(), origin.upvalue) : heap.block(origin.raw());
}

void AdoptedState::keep_boot_objects() {
  const Origins& origins = baseline->origins();
  boot_stamps_ = origins.stamps;
  const HeapView heap;
  protect(L(), [&](lua_State* L) {
    lua_createtable(L, static_cast<int>(origins.end()), 0);
    for (NodeId id = 0; id < origins.end(); ++id) {
      if (origins.stamp(id) == 0) continue;
      push_raw(L, origins.object(id).raw());
      lua_rawseti(L, 1, lua_Integer{id} + 1);
      runtime->vm.stamps().keep(block_of(heap, id));
    }
    replace_registry(L, Registry::boot_objects);
  });
}

void AdoptedState::forget_boot() {
  baseline.reset();
  runtime->boot_notes.on_first_draw = nullptr;
  protect(L(), [](lua_State* L) {
    lua_pushboolean(L, 0);
    replace_registry(L, Registry::boot_objects);
  });
}

void AdoptedState::digest_boot() {
  const Graph& graph = baseline->graph();
  FieldHasher hasher(graph);
  std::map<std::string_view, std::string_view> files_of_modules;
  for (const auto [name, record] : graph.fields(baseline->root(modules_root)))
    files_of_modules[graph.text(name)] = graph.text(graph.get(record, "file"));
  std::vector<std::uint32_t*> digest_of(graph.size());
  std::vector<NodeId> by_depth;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (baseline->role(id) == Baseline::Role::named) by_depth.push_back(id);
  }
  std::ranges::sort(by_depth, {}, [&](NodeId id) { return baseline->depth(id); });
  for (const NodeId id : by_depth) {
    if (const NodeId parent = baseline->edge(id).parent; parent != no_node) {
      digest_of[id] = digest_of[parent];
    } else {
      const std::string& label = baseline->label_of_root(id);
      const auto module = files_of_modules.find(label);
      const std::string_view file =
          module != files_of_modules.end() ? module->second : file_of_function(label);
      if (file.ends_with(".lua")) digest_of[id] = &digests_[std::string(file)];
    }
    if (digest_of[id] != nullptr && !graph.has(id, Tag::fn)) *digest_of[id] += hasher.hash_fields(id);
  }
}

void AdoptedState::describe_boot(Graph& graph, std::vector<Field>& boot) const {
  std::vector<Field> files;
  for (const auto& [file, digest] : digests_)
    files.push_back({graph.intern(file), graph.add_string(short_hash_text(digest))});
  boot.insert(boot.end(), {{graph.intern("data"), graph.add_record(files)},
                           {graph.intern("drew"), watch_.first_draw ? Datum::of_boolean(true) : Datum()}});
}

void AdoptedState::revert() {
  const Inspector inspector(L());
  has_been_loaded_ = true;
  runtime->key_order->forget_tables();
  for (NodeId id = 0; id < boot_stamps_.size(); ++id) {
    if (baseline->origins().stamp(id) == boot_stamps_[id]) continue;
    baseline->restamp(id, boot_stamps_[id]);
    runtime->vm.stamps().set(block_of(inspector, id), boot_stamps_[id]);
  }
  baseline->index_stamps();
  protect(L(), [&](lua_State* L) {
    for (NodeId id = 0; id < boot_stamps_.size(); ++id) revert_to_boot(L, inspector, *this, *baseline, id);
    const int globals = push_registry(L, Registry::globals);
    copy_entries(L, push_registry(L, Registry::library_globals), globals);
    clear_table(L, push_registry(L, Registry::stand_ins));
  });
}

void AdoptedState::read_boot_stamps() {
  runtime->key_order->forget_tables();
  if (!has_been_loaded_) return;
  const HeapView heap;
  for (NodeId id = 0; id < boot_stamps_.size(); ++id) {
    if (boot_stamps_[id] != 0) baseline->restamp(id, heap.stamp_of(block_of(heap, id)));
  }
  baseline->index_stamps();
}

void AdoptedState::revert_partners(const Plan& plan) {
  const Inspector inspector(L());
  protect(L(), [&](lua_State* L) {
    for (const NodeId id : plan.existing) {
      if (id != baseline->root(globals_root) && id != baseline->root(loaded_root))
        revert_to_boot(L, inspector, *this, *baseline, id);
    }
  });
}

void AdoptedState::preload(const Graph& document, const Plan& plan, ScratchTable& objects) {
  protect(L(), [&](lua_State* L) {
    objects.push(L);
    for (NodeId id = plan.first; id < plan.end; ++id) {
      if (plan.actions[id] != Plan::Action::load_object) continue;
      Realm::load_object(L, document, Datum::of_node(id), 0);
      const auto count = static_cast<int>(document.items(id).size());
      if (count != 0 && (lua_islightuserdata(L, 2) || lua_getiuservalue(L, 2, count) == LUA_TNONE))
        fail(Code::host_mismatch,
             "a load hook has made an object with fewer user values than the saved one has");
      lua_settop(L, 2);
      lua_rawseti(L, 1, lua_Integer{id} + 1);
    }
  });
  preloaded_ = &objects;
}

void AdoptedState::load_object(lua_State* L, const Graph& graph, Datum node, int reusable) const {
  if (preloaded_ == nullptr) return Realm::load_object(L, graph, node, reusable);
  preloaded_->push(L);
  lua_rawgeti(L, -1, lua_Integer{node.node()} + 1);
  lua_remove(L, -2);
}

const FunctionCode* AdoptedState::identify(const HeapView& heap, Raw closure) const {
  const std::string_view name = heap.source_of(closure);
  if (const std::string& file = watch_.file_of_chunk(name); !file.empty())
    return code->find_same_code(file, heap.prototype_of(closure));
  if (const FunctionCode* loaded = Realm::identify(heap, closure)) return loaded;
  if (!runtime->program->manifest().saves_loaded_code) return nullptr;
  // Unless `load` is given a name, the text is the name.
  const LoadedText text{std::nullopt, std::string(name)};
  runtime->texts.try_emplace(text.id(), text);
  return code->find_same_code(text.id(), heap.prototype_of(closure));
}

Refusal AdoptedState::explain_nameless(std::string_view chunk_name) const {
  if (!chunk_name.ends_with(".lua")) return Realm::explain_nameless(chunk_name);
  const std::string& file = watch_.file_of_chunk(chunk_name);
  if (file.empty())
    return {fmt::format("it is a function of the chunk {}, which is no file of {}", chunk_name,
                        runtime->program->source().label),
            "give the Saver a Source that has that file"};
  return {fmt::format("it is a function of the chunk {}, but {} does not compile to it", chunk_name, file),
          "load the Source's own text, unstripped", file};
}

void AdoptedState::add_roots(lua_State* L, const Inspector& inspector, Reach reach, StateRoots& roots) {
  if (reach != Reach::value)
    roots.starts[held_root] = {Root::Kind::script, inspector.at(push_registry(L, Registry::held))};
}

/// Nothing tells of a file that the host runs during play, but for the locals that it has made.
void AdoptedState::find_repeated_files(const Graph& graph, StateCapture& captured) const {
  Origins& origins = captured.origins;
  std::set<std::string_view> known(captured.files_run_by_path.begin(), captured.files_run_by_path.end());
  if (const auto modules = captured.roots.find(modules_root); modules != captured.roots.end()) {
    for (const Datum record : graph.values(modules->second.value.node()))
      known.insert(graph.text(graph.get(record, "file")));
  }
  if (baseline) {
    known.insert(files_run_in_boot.begin(), files_run_in_boot.end());
    origins.repeated_files.insert(baseline->origins().repeated_files.begin(),
                                  baseline->origins().repeated_files.end());
  }
  std::map<std::pair<std::string_view, std::string_view>, std::uint64_t> cells;
  std::set<std::string> files;
  for (const auto [id, function] : origins.closures) {
    const std::string& file = function->file;
    if (!file.ends_with(".lua") || origins.repeated_files.contains(file)) continue;
    bool is_repeated = files.insert(file).second && baseline && !known.contains(file);
    for (const UpvalueFacts& upvalue : function->facts.upvalues) {
      if (!upvalue.file_level) continue;
      const std::uint64_t stamp = origins.stamp(graph.get(Datum::of_node(id), upvalue.name).node());
      const auto [cell, is_new] = cells.try_emplace({file, upvalue.name}, stamp);
      const NodeId boots = is_new && baseline ? baseline->root(file + ":" + upvalue.name) : no_node;
      if (boots != no_node) cell->second = baseline->origins().stamp(boots);
      is_repeated = is_repeated || cell->second != stamp;
    }
    if (is_repeated) origins.repeated_files.insert(file);
  }
  captured.files_run_by_path.merge(files);
}

void AdoptedState::refuse_unkept_coroutines(const Origins& origins) const {
  std::set<std::uint64_t> saved;
  for (const Origin& origin : origins.objects) {
    if (origin.type == Raw::thread) saved.insert(origin.bits);
  }
  protect(L(), [&](lua_State* L) {
    for_each_reference(L, [&](lua_Integer reference) {
      lua_State* thread = lua_tothread(L, -1);
      if (thread == nullptr || lua_status(thread) != LUA_YIELD ||
          saved.contains(reinterpret_cast<std::uintptr_t>(thread)))
        return;
      fail(Code::unsaveable,
           "cannot save the coroutine that only the registry's reference {} holds: keep it in the table of "
           "`push_kept`",
           reference);
    });
  });
}

void AdoptedState::review(Graph& graph, StateCapture& captured) {
  find_repeated_files(graph, captured);
  if (baseline && captured.roots.contains(held_root)) refuse_unkept_coroutines(captured.origins);
}

}  // namespace moonstate::detail
