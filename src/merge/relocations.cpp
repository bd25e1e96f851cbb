#include "merge/relocations.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/path.hpp"
#include "syntax/set_ups.hpp"

namespace moonstate::detail {
namespace {

/// As from `world.met` to `flags.met`. Empty if some function may still mean this table's field.
std::string find_other_owner(const MergeContext& context, const Difference& entry) {
  const Usage::Relation& owners = context.source.usage().owners;
  const auto found = owners.find(entry.place.name);
  const auto names = context.ownership.names_of(entry.place.holder);
  // Where a constructor now sets it, a `self` before it is that one's object.
  const bool is_set_up_anew = context.source.net_change(word_of_any({entry.place.name})) > 0;
  if (found == owners.end() || (found->second.contains("") && !is_set_up_anew) || names.empty() ||
      std::ranges::any_of(names, [&](std::string_view name) { return found->second.contains(name); }))
    return "";
  const std::string_view owner = *found->second.rbegin();
  return fmt::format("{}.{}", owner.empty() ? "self" : owner, entry.place.name);
}

/// As from `quest.done` to `done[quest.id]`.
std::set<std::string_view> find_fields_turned_variables(const MergeContext& context, const Strays& strays,
                                                        std::span<const Difference> differences) {
  const NodeId globals = context.pairing.partner(context.state.root(root::globals));
  std::set<std::string_view> names;
  for (const Strays::Stray& stray : strays.come) {
    const Word field = word_of(FileSyntax::field, stray.name);
    if ((!stray.label.empty() || stray.holder == globals) && context.source.had(field) &&
        !context.source.has(field))
      names.insert(stray.name);
  }
  for (const Difference& entry : differences) {
    if (entry.has_moved) names.erase(entry.place.name);
  }
  return names;
}

}  // namespace

std::vector<Succession> find_relocations(const MergeContext& context, const Strays& strays,
                                         std::span<const Difference> differences, PathFinder& paths) {
  const SavedState& state = context.state;
  const Graph& graph = state.graph;
  std::map<std::string_view, Succession> found;
  const auto add = [&](NodeId holder, std::string_view name, std::string successor) {
    if (const std::string path = found.contains(name) ? "" : paths.path_to(holder); !path.empty())
      found[name] = {
          fmt::format("{}.{}", path, name), fmt::format(".{}", name), {std::move(successor)}, true};
  };
  for (const Difference& entry : differences) {
    const bool is_left_behind =
        !entry.has_moved && entry.fresh.is_nil() && entry.place.key.is(Kind::string) && !entry.now.is_nil() &&
        !state.is_same(entry.now, entry.was) && context.ownership.label_of(entry.place.holder).empty();
    if (std::string owner = is_left_behind ? find_other_owner(context, entry) : ""; !owner.empty())
      add(entry.place.holder, entry.place.name, std::move(owner));
  }
  const std::set<std::string_view> turned = find_fields_turned_variables(context, strays, differences);
  for (const NodeId id : turned.empty() ? std::vector<NodeId>() : state.list_nodes()) {
    for (const std::string_view name : turned) {
      const Datum now = graph.is_table(id) && !context.ownership.is_variable(id)
                            ? graph.get(Datum::of_node(id), name)
                            : Datum();
      const Datum was = state.was[id] == no_node ? Datum() : graph.get(Datum::of_node(state.was[id]), name);
      if (!now.is_nil() && !is_closure(graph, now) && !state.is_same(now, was))
        add(id, name, fmt::format("the variable {}", name));
    }
  }
  std::vector<Succession> all;
  all.reserve(found.size());
  for (auto& entry : found) all.push_back(std::move(entry.second));
  return all;
}

}  // namespace moonstate::detail
