#include "realm/saved_objects.hpp"

#include "base/fail.hpp"
#include "graph/path.hpp"
#include "json/host_json.hpp"

namespace moonstate::detail {
namespace {

SavedObject refused_object(Refusal refusal) { return {.refusal = std::move(refusal)}; }

template <typename Save>
SavedObject saved_by_hook(const std::string& type, Save save) {
  try {
    return {SavedObject::Kind::data, type, save()};
  } catch (const Error& error) {
    return refused_object({error.what()});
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

SavedObject SavedObject::of_bound(const HostObjects::Entry& entry) {
  const TypeBinding& type = entry.type->second;
  if (!type.save)
    return refused_object(
        {fmt::format("it is a host object of the type {}, which has no save hooks", type.name),
         type.identity ? "give its type `found_by`" : "add them, or keep it in a transient global"});
  SavedObject saved = saved_by_hook(type.name, [&] { return entry.save(); });
  saved.is_self_contained = type.is_self_contained;
  return saved;
}

SavedObject SavedObject::of_foreign(lua_State* L, const UserdataType& type, Raw userdata) {
  if (!type.save) return {Kind::asset, type.name};
  return saved_by_hook(type.name, [&] { return save_foreign(L, type, userdata); });
}

SavedObject SavedObject::of_unknown(const HeapView& heap, Raw userdata) {
  return refused_object({"it is a host object that has no name" + words_for_type(heap, userdata),
                         userdata.type == Raw::userdata
                             ? "declare its type in the options' `userdata`, with hooks or as an asset; or "
                               "make what holds it transient or external"
                             : "give the options' `userdata` hooks for light ones, or make what holds it "
                               "transient or external"});
}

bool SavedObject::define(const HeapView& heap, Raw userdata, bool has_booted, Graph& graph, NodeId id) const {
  const auto refuse = [&](const Refusal& cause) {
    define_refused(graph, id, cause);
    return false;
  };
  if (kind == Kind::refused) return refuse(refusal);
  if (kind == Kind::asset && has_booted && Stamp::rank(heap.stamp_of(heap.block(userdata))) == 0)
    return refuse(
        {fmt::format("it is an asset of the type {} that has no path in boot", type),
         "load it at a top level, give its type hooks, or make what holds it transient or external"});
  try {
    const std::array<Field, 2> fields = {
        {{Tag::type, graph.intern(type)}, {Tag::data, add_json(graph, data)}}};
    graph.define(id, {}, std::span(fields).first(kind == Kind::asset ? 1 : 2));
  } catch (const Error& error) {
    return refuse({error.what()});
  }
  return kind == Kind::asset || is_self_contained;
}

}  // namespace moonstate::detail
