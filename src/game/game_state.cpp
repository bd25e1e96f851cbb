#include "game/game_state.hpp"

#include <nlohmann/json.hpp>

#include "format/host_json.hpp"
#include "script/bindings/host_values.hpp"
#include "script/library/base_library.hpp"
#include "script/modules/module_paths.hpp"
#include "script/modules/modules.hpp"
#include "script/tasks/game_module.hpp"
#include "script/tasks/scheduler.hpp"
#include "snapshot/expect.hpp"
#include "snapshot/path.hpp"

namespace moonstate::detail {
namespace {

constexpr std::array<Native, 2> saved_natives = {
    {{"coroutine.wrap", call_wrapped, 1}, {"string.gmatch", step_gmatch, 4}}};

constexpr std::array<Resumable, 4> saved_resumables = {{{base_pcall, finish_pcall, 1, true, 0},
                                                        {base_xpcall, finish_pcall, 3, true, 2},
                                                        {game_call, finish_game_call, 1, false, 0},
                                                        {base_pairs, finish_pairs, 1, false, 0}}};

std::uint64_t stamp_at(lua_State* L, int index) {
  return lua_istable(L, index) ? Heap::stamp_of(lua_topointer(L, index)) : 0;
}

void find_module_spans(lua_State* L, Spans& spans) {
  const int loaded = push_kept(L, Kept::loaded);
  // The base is older than the environments, which are made last.
  spans.emplace_back(1, stamp_at(L, push_kept(L, Kept::module_env)));
  for_each_entry(L, push_kept(L, Kept::modules), [&] {
    const int record = lua_gettop(L);
    if (!lua_istable(L, record)) return;
    if (raw_field(L, record, "script") != LUA_TNIL &&
        raw_field(L, loaded, text_at(L, record - 1)) == LUA_TNIL)
      return;
    raw_field(L, record, "first");
    raw_field(L, record, "last");
    spans.emplace_back(stamp_at(L, -2), stamp_at(L, -1));
  });
  lua_settop(L, loaded - 1);
}

void compile_file(lua_State* L, std::string_view file) {
  if (!may_reach(*Runtime::of(L).program, file)) fail("it is outside the game's folder");
  push_chunk(L, file);
}

}  // namespace

GameState::GameState(World& world, std::shared_ptr<const Program> program, std::string name,
                     std::vector<std::string> modules, bool for_load)
    : boot_tick(world.tick),
      boot_random(world.random),
      boot_modules(std::move(modules)),
      runtime(std::make_shared<Runtime>(world, std::move(program), std::move(name))),
      code_index([](lua_State* L) { push_kept(L, Kept::chunks); }, compile_file) {
  code = &code_index;
  has_stamps = true;
  natives = saved_natives;
  resumables = saved_resumables;
  if (world.options().native_order) unordered_iterator = base_next;
  runtime->boot(boot_modules);
  if (for_load) lua_gc(L(), LUA_GCSTOP);
  const CollectorPause pause(L());
  Graph graph;
  StateCapture booted = capture(graph);
  baseline = std::make_shared<Baseline>(std::move(graph), std::move(booted.origins), std::move(booted.roots),
                                        booted.module_spans, code_index, false);
  protect(L(), [&](lua_State* inner) { baseline->stamp_objects(inner); });
}

StateCapture GameState::capture(Graph& graph, Reach reach) {
  const CollectorPause pause(L());
  // What a capture allocates must not count against the game.
  const HeapHeadroom headroom(runtime->vm.heap());
  Capture capture(L(), graph, *this);
  StateCapture result;
  std::set<std::string, std::less<>> transient;
  const auto add_root = [&](std::string_view label, Root::Kind kind, Datum value) {
    result.roots[std::string(label)] = {kind, value};
  };
  protect(L(), [&](lua_State* inner) {
    using enum Root::Kind;
    capture.begin();
    find_module_spans(inner, result.module_spans);
    for_each_entry(inner, push_kept(inner, Kept::transient), [&] { transient.emplace(text_at(inner, -2)); });
    for_each_entry(inner, push_kept(inner, Kept::file_envs),
                   [&] { add_root(text_at(inner, -2), script, capture.add_bare(-1, &transient)); });
    add_root("(module globals)", library, capture.add_bare(push_kept(inner, Kept::module_env), nullptr));
    if (reach != Reach::modules_and_cargo) {
      add_root(globals_root, data, capture.add_bare(push_kept(inner, Kept::globals), &transient));
      push_task_list(inner);
      result.tasks = capture.add(-1);
    } else {
      for_each_entry(inner, push_kept(inner, Kept::globals), [&] {
        const int value = lua_gettop(inner);
        if (lua_type(inner, -2) != LUA_TSTRING ||
            maker_of(result.module_spans, stamp_at(inner, value)) == 0 ||
            raw_field(inner, value, "__index") == LUA_TNIL)
          return;
        const Datum table = capture.add(value);
        add_root(fmt::format("{}{}", class_root_prefix, text_at(inner, value - 1)), global_class, table);
      });
    }
    if (reach != Reach::everything) {
      lua_rawgeti(inner, push_kept(inner, Kept::cargo), 1);
      result.cargo = capture.add(-1);
    }
    add_root(shared_root, data, capture.add(push_kept(inner, Kept::shared)));
    for (const auto& [label, table] : {std::pair("(base)", Kept::base),
                                       {loaded_root, Kept::loaded},
                                       {modules_root, Kept::modules},
                                       {"(transient)", Kept::transient},
                                       {"(walks)", Kept::walks},
                                       {lent_root, Kept::lent},
                                       {borrowed_root, Kept::borrowed}}) {
      add_root(label, library, capture.add(push_kept(inner, table)));
    }
    for_each_entry(inner, push_kept(inner, Kept::loaded), [&] {
      if (lua_type(inner, -2) == LUA_TSTRING && !result.roots.contains(text_at(inner, -2)))
        add_root(text_at(inner, -2), library, capture.add(-1));
    });
    lua_pushliteral(inner, "");
    if (lua_getmetatable(inner, -1) != 0) add_root("(strings)", library, capture.add(-1));
    capture.finish();
  });
  result.origins = std::move(capture.origins);
  return result;
}

void GameState::note_boot_objects() {
  for (const HostObjects::Entry& entry : runtime->objects.slots.entries) {
    if (entry.pointer && entry.type->second.save && !entry.type->second.is_self_contained)
      boot_objects[entry.pointer.get()] = {entry.pointer, &entry.type->second};
  }
}

void GameState::push_permanents(lua_State* L) const { push_kept(L, Kept::permanents); }

std::vector<Field> GameState::save_object(lua_State* L, Graph& graph) const {
  const auto refusal = [&](const std::string& reason) {
    return std::vector<Field>{{Tag::refused, graph.add_string(reason)}};
  };
  const HostObjects::Entry* entry = runtime->objects.at(L, -1);
  if (entry == nullptr)
    return refusal(
        "it is a host object that has no name; bind its type with save hooks, or keep it in a transient "
        "global");
  const TypeBinding& type = entry->type->second;
  if (!type.save)
    return refusal(
        fmt::format("it is a host object of the type {}, which has no save hooks; add them, or keep it in a "
                    "transient global",
                    type.name));
  try {
    return {{Tag::type, graph.intern(type.name)}, {Tag::data, add_json(graph, entry->save())}};
  } catch (const Error& error) {
    return refusal(error.what());
  }
}

bool GameState::is_repeatable(lua_State* L) const {
  const HostObjects::Entry* entry = runtime->objects.at(L, -1);
  return entry != nullptr && entry->type->second.is_self_contained;
}

void GameState::load_object(lua_State* L, const Graph& graph, Datum node, int reusable) const {
  const std::string_view name = expect_text(graph, graph.get(node, Tag::type), "`$type`");
  for (const auto& bound : runtime->world.options().bindings.types()) {
    const TypeBinding& type = bound.second;
    if (type.name != name || !type.load) continue;
    std::shared_ptr<void> object;
    try {
      object = load_host_object(type, to_json(graph, graph.get(node, Tag::data)));
    } catch (const Error& error) {
      fail("{}: {}", path_to(graph, node.node()), error.what());
    }
    const HostObjects::Entry* old = reusable == 0 ? nullptr : runtime->objects.at(L, reusable);
    if (old == nullptr || old->type != &bound)
      return push_value(L, Value::Object{bound.first, std::move(object)});
    type.replace(old->pointer.get(), object.get());
    boot_objects.erase(old->pointer.get());
    return lua_pushvalue(L, reusable);
  }
  Dialect::load_object(L, graph, node, reusable);
}

std::string GameState::explain_nameless(std::string_view chunk_name) const {
  const auto site = runtime->load_sites.find(std::hash<std::string_view>()(chunk_name));
  return fmt::format(
      "it is a function that `load` made during play{}; a save holds no code, so keep the text, or use a "
      "transient global",
      site == runtime->load_sites.end() ? "" : ", at " + site->second);
}

}  // namespace moonstate::detail
