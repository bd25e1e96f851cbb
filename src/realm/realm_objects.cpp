// The part of Realm that saves and loads userdata: objects of bound types, and those of other binders.
#include <algorithm>
#include "base/fail.hpp"
#include "document/sections.hpp"
#include "graph/path.hpp"
#include "json/host_json.hpp"
#include "realm/realm.hpp"
#include "script/bindings/host_values.hpp"

namespace moonstate::detail {

void Realm::note_host_objects() {
  for (const HostObjects::Entry& entry : runtime->objects.slots.entries) {
    if (entry.pointer && entry.type->second.save && !entry.type->second.is_self_contained)
      host_objects_of_boot[entry.pointer.get()] = {entry.pointer, &entry.type->second};
  }
}

bool Realm::may_have_destructors() const {
  const Options& options = runtime->world.options();
  return options.on_new_state || !options.userdata.empty() ||
         std::ranges::any_of(runtime->objects.slots.entries, [](const HostObjects::Entry& entry) {
           return entry.pointer && !entry.type->second.is_self_contained;
         });
}

SavedObject Realm::saved_object(const HeapView& heap, Raw userdata) const {
  if (userdata.type == Raw::userdata) {
    if (const HostObjects::Entry* entry = runtime->objects.in(heap.bytes_of(userdata)))
      return SavedObject::of_bound(*entry);
  }
  const UserdataType* type = foreign_types_.type_of(heap, userdata);
  return type != nullptr ? SavedObject::of_foreign(L(), *type, userdata)
                         : SavedObject::of_unknown(heap, userdata);
}

bool Realm::save_object(const HeapView& heap, Raw userdata, Graph& graph, NodeId id) const {
  return saved_object(heap, userdata).define(heap, userdata, basis != nullptr, graph, id);
}

const HostObjects::Entry::Bound* Realm::loadable_type(std::string_view name) const {
  for (const auto& bound : runtime->world.options().bindings.types()) {
    if (bound.second.name == name && bound.second.load) return &bound;
  }
  return nullptr;
}

const UserdataType* Realm::loadable_foreign_type(std::string_view name) const {
  const std::vector<UserdataType>& types = runtime->world.options().userdata;
  const auto found = std::ranges::find(types, name, &UserdataType::name);
  return found != types.end() && found->load ? &*found : nullptr;
}

bool Realm::can_load_type(std::string_view name) const {
  return loadable_type(name) != nullptr || loadable_foreign_type(name) != nullptr;
}

void Realm::load_object(lua_State* L, const Graph& graph, Datum node, int reusable) const {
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
  host_objects_of_boot.erase(old->pointer.get());
  lua_pushvalue(L, reusable);
}

}  // namespace moonstate::detail
