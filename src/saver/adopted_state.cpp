#include "saver/adopted_state.hpp"

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/function_name.hpp"
#include "saver/c_modules.hpp"
#include "saver/finalizers.hpp"
#include "saver/stock_lua.hpp"
#include "syntax/vocabulary.hpp"

namespace moonstate::detail {
namespace {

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

AdoptedState::AdoptedState(std::shared_ptr<Runtime> its_runtime, BootWatch& watch, References references)
    : Realm(std::move(its_runtime)), chunks(*runtime, watch, catalog), hidden(references), watch_(watch) {
  hidden.generator = watch.generator_bytes();
  protect(L(), [this](lua_State* L) { hidden.end_base(L); });
  natives = stock_lua().natives;
  resumables = stock_lua().resumables;
  unordered_iterator = stock_lua().next;
  host_thread = {reinterpret_cast<std::uintptr_t>(L()), Raw::thread};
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
  if (watch_.first_draw) boot_record.random = watch_.first_draw->to_text();
  chunks.end_boot();
  runtime->end_boot();
  read_names();
  protect(L(), [this](lua_State* L) { hidden.end_boot(L, *this); });
  take_baseline();
  runtime->vm.stamps().end_boot();
  keep_boot_objects();
}

const FunctionCode* AdoptedState::identify(const HeapView& heap, Raw closure) const {
  const std::string_view name = heap.source_of(closure);
  if (const FunctionCode* known = chunks.identify(heap, closure);
      known != nullptr || !watch_.file_of_chunk(name).empty())
    return known;
  if (const FunctionCode* loaded = Realm::identify(heap, closure)) return loaded;
  if (!runtime->program->manifest().saves_loaded_code) return nullptr;
  // Unless `load` is given a name, the text is the name.
  const LoadedText text{std::nullopt, std::string(name)};
  runtime->texts.try_emplace(text.id(), text);
  return code->find_same_code(text.id(), heap.prototype_of(closure));
}

Refusal AdoptedState::explain_nameless(std::string_view chunk_name) const {
  if (chunk_name.empty() || chunk_name == "=?")
    return {"it is a function of stripped bytecode that play has loaded",
            "run that chunk during boot, or require it from the Source"};
  if (!chunk_name.ends_with(".lua")) return Realm::explain_nameless(chunk_name);
  const std::string& file = watch_.file_of_chunk(chunk_name);
  if (file.empty())
    return {fmt::format("it is a function of the chunk {}, which is no file of {}", chunk_name,
                        runtime->program->source().label),
            "give the Saver a Source that has that file, or load it with Saver::load_chunk"};
  return {fmt::format("it is a function of the chunk {}, but {} does not compile to it", chunk_name, file),
          "load it with Saver::load_chunk", file};
}

/// Nothing tells of a file that the host runs during play, but for the locals that it has made.
void AdoptedState::find_repeated_files(const Graph& graph, StateCapture& captured) const {
  Origins& origins = captured.origins;
  std::set<std::string_view> known(captured.files_run_by_path.begin(), captured.files_run_by_path.end());
  if (const auto modules = captured.roots.find(root::modules); modules != captured.roots.end()) {
    for (const Datum record : graph.values(modules->second.node()))
      known.insert(graph.text_or_empty(graph.get(record, key::file)));
  }
  if (boot) {
    known.insert(boot->files_run_by_path.begin(), boot->files_run_by_path.end());
    known.insert(basis->files.begin(), basis->files.end());
    origins.repeated_files.insert(boot->origins.repeated_files.begin(), boot->origins.repeated_files.end());
  }
  const Baseline* baseline = basis ? basis->baseline.get() : nullptr;
  std::map<std::pair<std::string_view, std::string_view>, std::uint64_t> cells;
  std::set<std::string> files;
  for (const auto [id, function] : origins.closures) {
    const std::string& file = function->file;
    if (file.starts_with(rerun_prefix)) origins.repeated_files.insert(file);
    if (!file.ends_with(".lua") || origins.repeated_files.contains(file)) continue;
    bool is_repeated = files.insert(file).second && baseline != nullptr && !known.contains(file);
    for (const UpvalueFacts& upvalue : function->facts.upvalues) {
      if (!upvalue.file_level) continue;
      const std::uint64_t stamp = origins.stamp(graph.get(Datum::of_node(id), upvalue.name).node());
      const auto [cell, is_new] = cells.try_emplace({file, upvalue.name}, stamp);
      const NodeId boots =
          is_new && baseline != nullptr ? baseline->root(file + ":" + upvalue.name) : no_node;
      if (boots != no_node) cell->second = Stamp::of_rank(baseline->rank_of(boots));
      is_repeated = is_repeated || cell->second != stamp;
    }
    if (is_repeated) origins.repeated_files.insert(file);
  }
  captured.files_run_by_path.merge(files);
}

void AdoptedState::take_code(const SavedCode& saved) {
  Realm::take_code(saved);
  for (const std::string& name : saved.c_modules) {
    // A save is untrusted, so it opens only what the game itself names.
    const auto is_named_in = [&](const std::string& path) {
      const auto file = runtime->program->file(path);
      return file && (file->outline().empty()
                          ? runtime->program->text(path)->find(name) != std::string::npos
                          : std::ranges::count(file->vocabulary().words, word_of(FileSyntax::string, name),
                                               &Tally::value_type::first) != 0);
    };
    bool is_known = false;
    protect(L(), [&](lua_State* L) { is_known = push_known_c_module(L, name); });
    if (!is_known && std::ranges::any_of(runtime->program->paths(), is_named_in))
      protect(L(), [&](lua_State* L) { require_c_module(L, name); });
  }
  // What a failed load is to put back.
  read_names();
  protect(L(), [this](lua_State* L) { hidden.copy_out(L, *this); });
}

void AdoptedState::prepare_capture(Reach reach) {
  if (reach == Reach::values || !basis) return;
  protect(L(), [this](lua_State* L) {
    hidden.copy_out(L, *this);
    if (!is_loading) hidden.refuse_what_is_left(L, *this);
  });
}

void AdoptedState::review(Graph& graph, StateCapture& captured) {
  find_repeated_files(graph, captured);
  protect(L(), [&](lua_State* L) { list_c_modules(L, captured.origins.c_modules); });
  if (basis && !is_loading) note_finalizable(*this, graph, captured.origins);
}

}  // namespace moonstate::detail
