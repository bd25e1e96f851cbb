#include "saver/adopted_state.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/function_name.hpp"
#include "realm/base_userdata.hpp"
#include "saver/c_modules.hpp"
#include "saver/finalizers.hpp"
#include "saver/repeated_files.hpp"
#include "saver/stock_lua.hpp"
#include "syntax/vocabulary.hpp"
#include "vm/layout/object_lists.hpp"
#include "vm/layout/prototypes.hpp"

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

/// Empty unless scripts can hold objects that stand for something in it.
std::string hash_host_data(const Options& options) {
  const auto has_hooks = [](const UserdataType& type) { return static_cast<bool>(type.save); };
  if (!options.save_host || std::ranges::none_of(options.userdata, has_hooks)) return "";
  std::string bytes;
  nlohmann::json::to_cbor(from_host("save_host", options.save_host), bytes);
  return hex_word(Hash().add(bytes).value());
}

}  // namespace

AdoptedState::AdoptedState(std::shared_ptr<Runtime> its_runtime, BootWatch& watch, References references)
    : Realm(std::move(its_runtime)), chunks(*runtime, watch, catalog), hidden(references), watch_(watch) {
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
  const std::string host_hash = hash_host_data(runtime->world.options());
  // The generator is saved in another way.
  const std::function counts = [this](std::string_view, const void* bytes) {
    return bytes != watch_.generator_bytes();
  };
  protect(L(), [&](lua_State* L) {
    note_base_userdata(L, counts);
    hidden.end_boot(L, *this);
    const int engine = push_registry(L, Registry::engine);
    push_text(L, host_hash);
    if (!host_hash.empty()) set_raw_field(L, engine, key::host_after_boot);
  });
  take_baseline();
  runtime->vm.stamps().end_boot();
  keep_boot_objects();
}

const FunctionCode* AdoptedState::identify(const Prototype* function) const {
  const std::string_view name = chunk_name_of(function);
  if (const FunctionCode* known = chunks.identify(function);
      known != nullptr || !watch_.file_of_chunk(name).empty())
    return known;
  if (const FunctionCode* loaded = Realm::identify(function)) return loaded;
  if (!runtime->program->manifest().saves_loaded_code) return nullptr;
  // Unless `load` is given a name, the text is the name.
  const LoadedText text{std::nullopt, std::string(name)};
  runtime->texts.try_emplace(text.id(), text);
  return code->find_same_code(text.id(), function);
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
  if (reach == Reach::values) return;
  tables_without_layout.clear();
  protect(L(), [this](lua_State* L) {
    if (basis) hidden.copy_out(L, *this);
    if (basis && !is_loading) hidden.refuse_what_is_left(L, *this);
    for_each_entry(L, push_registry(L, Registry::engine), [&] {
      if (lua_istable(L, -1))
        tables_without_layout.insert(reinterpret_cast<std::uintptr_t>(lua_topointer(L, -1)));
    });
  });
}

std::function<void(const Graph&, StateCapture&)> AdoptedState::make_review() {
  RepeatedFileFinder finder{basis, {}, {}};
  if (boot) {
    finder.run_by_boot = boot->files_run_by_path;
    finder.run_by_boot.insert(basis->files.begin(), basis->files.end());
    finder.repeated_by_boot = boot->origins.repeated_files;
  }
  std::set<std::string, std::less<>> c_modules;
  protect(L(), [&](lua_State* L) { list_c_modules(L, c_modules); });
  return [finder = std::move(finder), c_modules = std::move(c_modules)](const Graph& graph,
                                                                        StateCapture& captured) {
    finder.review(graph, captured);
    captured.origins.c_modules = c_modules;
  };
}

/// That takes a walk over all objects, so it is done again only once there may be new code.
std::shared_ptr<const CopyTerms::Code> AdoptedState::identify_all() {
  if (all_code_ && all_code_version_ == runtime->vm.heap().code_version()) return all_code_;
  const auto all = std::make_shared<CopyTerms::Code>();
  for (const Prototype* function : list_prototypes(L())) {
    if (catalog.find(function) != nullptr) continue;
    if (const FunctionCode* known = identify(function)) {
      all->identified.emplace(function, known);
    } else if (const std::string_view name = chunk_name_of(function); !all->refusals.contains(name)) {
      all->refusals.emplace(name, explain_nameless(name));
    }
  }
  all->files = catalog.files();
  all_code_version_ = runtime->vm.heap().code_version();
  return all_code_ = all;
}

std::optional<CopyTerms> AdoptedState::prepare_copy() {
  const Stamps& stamps = runtime->vm.stamps();
  if (stamps.are_aside()) return std::nullopt;
  const CollectorPause pause(L());
  const HeapHeadroom headroom(runtime->vm.heap());
  // What those hold is noted in the live state.
  const auto is_the_games = [&](Raw table) { return stamps.of(table.address()) > Stamp::end_of_base; };
  if (std::ranges::any_of(list_finalizable_tables(L()), is_the_games) || !Realm::prepare_copy())
    return std::nullopt;
  prepare_capture(Reach::everything);
  const Inspector inspector(L());
  protect(L(), [&](lua_State* L) { learn_code(L, inspector); });
  return CopyTerms{identify_all(), make_review()};
}

void AdoptedState::review(Graph& graph, StateCapture& captured) {
  make_review()(graph, captured);
  if (basis && !is_loading) note_finalizable(*this, graph, captured.origins);
}

}  // namespace moonstate::detail
