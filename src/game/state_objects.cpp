// The part of GameState that saves and loads userdata: objects of bound types, and those of other binders.
#include "common/fail.hpp"
#include "format/host_json.hpp"
#include "game/game_state.hpp"
#include "script/bindings/host_values.hpp"
#include "snapshot/path.hpp"

namespace moonstate::detail {
namespace {

template <typename Save>
void define_by_hook(Graph& graph, NodeId id, const std::string& type, Save save) {
  try {
    const std::array<Field, 2> fields = {
        {{Tag::type, graph.intern(type)}, {Tag::data, add_json(graph, save())}}};
    graph.define(id, {}, fields);
  } catch (const Error& error) {
    define_refused(graph, id, {error.what()});
  }
}

/// What Lua's own messages call it.
std::string words_for_type(const HeapView& heap, Raw userdata) {
  if (userdata.type != Raw::userdata) return " (a light userdata)";
  const Raw metatable = heap.knows_layout() ? heap.metatable_of_userdata(userdata) : Raw();
  std::vector<Raw> items;
  std::vector<RawField> fields;
  if (metatable.type != Raw::nil) heap.read(metatable, items, fields);
  for (const auto [key, value] : fields) {
    if (key.is_string() && value.is_string() && heap.text(key) == "__name")
      return fmt::format(" (of the type {})", spell_string(heap.text(value)));
  }
  return "";
}

}  // namespace

void GameState::note_boot_objects() {
  for (const HostObjects::Entry& entry : runtime->objects.slots.entries) {
    if (entry.pointer && entry.type->second.save && !entry.type->second.is_self_contained)
      boot_objects[entry.pointer.get()] = {entry.pointer, &entry.type->second};
  }
}

bool GameState::may_have_destructors() const {
  const Options& options = runtime->world.options();
  return options.on_new_state || !options.userdata.empty() ||
         std::ranges::any_of(runtime->objects.slots.entries, [](const HostObjects::Entry& entry) {
           return entry.pointer && !entry.type->second.is_self_contained;
         });
}

bool GameState::save_foreign_object(const HeapView& heap, Raw userdata, Graph& graph, NodeId id) const {
  const UserdataType* type = foreign_types_.type_of(heap, userdata);
  if (type == nullptr) {
    define_refused(graph, id,
                   {"it is a host object that has no name" + words_for_type(heap, userdata),
                    "bind its type with save hooks, or keep it in a transient global"});
    return false;
  }
  if (type->save) {
    define_by_hook(graph, id, type->name, [&] { return save_foreign(L(), *type, userdata); });
    return false;
  }
  if (baseline && baseline->find(heap.stamp_of(heap.block(userdata))) == no_node) {
    define_refused(graph, id,
                   {fmt::format("it is an asset of the type {} that has no path in boot", type->name),
                    "load it at a top level, or make it transient"});
    return false;
  }
  const Field name{Tag::type, graph.intern(type->name)};
  graph.define(id, {}, {&name, 1});
  return true;
}

bool GameState::save_object(const HeapView& heap, Raw userdata, Graph& graph, NodeId id) const {
  const HostObjects::Entry* entry =
      userdata.type == Raw::userdata ? runtime->objects.in(heap.bytes_of(userdata)) : nullptr;
  if (entry == nullptr) return save_foreign_object(heap, userdata, graph, id);
  const TypeBinding& type = entry->type->second;
  if (!type.save) {
    define_refused(
        graph, id,
        {fmt::format("it is a host object of the type {}, which has no save hooks", type.name),
         type.identity ? "give its type `found_by`" : "add them, or keep it in a transient global"});
    return false;
  }
  define_by_hook(graph, id, type.name, [&] { return entry->save(); });
  return type.is_self_contained && graph.has(id, Tag::type);
}

const HostObjects::Entry::Bound* GameState::loadable_type(std::string_view name) const {
  for (const auto& bound : runtime->world.options().bindings.types()) {
    if (bound.second.name == name && bound.second.load) return &bound;
  }
  return nullptr;
}

const UserdataType* GameState::loadable_foreign_type(std::string_view name) const {
  const std::vector<UserdataType>& types = runtime->world.options().userdata;
  const auto found = std::ranges::find(types, name, &UserdataType::name);
  return found != types.end() && found->load ? &*found : nullptr;
}

bool GameState::can_load_type(std::string_view name) const {
  return loadable_type(name) != nullptr || loadable_foreign_type(name) != nullptr;
}

void GameState::load_object(lua_State* L, const Graph& graph, Datum node, int reusable) const {
  const std::string_view name = graph.text(graph.get(node, Tag::type));
  const auto* bound = loadable_type(name);
  std::shared_ptr<void> object;
  try {
    const nlohmann::json data = to_json(graph, graph.get(node, Tag::data));
    if (bound == nullptr) return load_foreign(L, *loadable_foreign_type(name), data);
    object = load_host_object(bound->second, data);
  } catch (const Error& error) {
    const std::string path = path_to(graph, node.node());
    throw Error(
        std::vector{Problem{Code::host_mismatch, path, "", 0, fmt::format("{}: {}", path, error.what())}});
  }
  const HostObjects::Entry* old = reusable == 0 ? nullptr : runtime->objects.at(L, reusable);
  if (old == nullptr || old->type != bound || bound->second.identity)
    return push_value(L, Value::Object{bound->first, std::move(object)});
  bound->second.replace(old->pointer.get(), object.get());
  boot_objects.erase(old->pointer.get());
  lua_pushvalue(L, reusable);
}

}  // namespace moonstate::detail
