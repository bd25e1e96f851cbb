#include "document/view.hpp"

#include "document/keys.hpp"
#include "document/sections.hpp"
#include "graph/content.hpp"

namespace moonstate::detail {

void prepare_view(Graph& graph, Datum state, const Unfolded& unfolded) {
  NodeMap<bool> is_root;
  for (const auto& entry : unfolded.roots) is_root.set(entry.second.node(), true);
  const auto is_code = [&](NodeId holder, const Field& field) {
    if (graph.has(holder, Tag::fn)) return field.value.is_node() && is_root[field.value.node()];
    const bool is_function = is_closure(graph, field.value) || graph.has(holder, Tag::cell);
    return (field.key.is(Kind::string) || field.key == Tag::cell) && is_function &&
           unfolded.was[holder] != no_node && graph.at(unfolded.was[holder], graph, field.key) == field.value;
  };
  Roots shown;
  for (const auto& [label, value] : unfolded.roots) {
    const Datum inside = inside_cell(graph, value);
    // A local that is still a function of boot's, an environment or a module only names that.
    const bool only_names =
        inside.is_node() &&
        (is_root[inside.node()] || graph.has(inside.node(), Tag::name) || graph.has(inside.node(), Tag::fn));
    if (inside == value || !only_names || !is_code(value.node(), {Tag::cell, inside})) shown[label] = value;
  }
  Walk walk(graph);
  walk.reach(state);
  for (const auto& entry : shown) walk.reach(entry.second);
  std::vector<std::pair<NodeId, std::vector<Field>>> trimmed;
  walk.visit_each([&](NodeId id) {
    for_each_child(graph, id, [&](Edge, NodeId child) { walk.reach(child); });
    if (graph.has(id, Tag::cell) || (unfolded.was[id] == no_node && !graph.has(id, Tag::fn))) return;
    std::vector<Field> fields = graph.fields(id);
    const auto is_hidden = [&](const Field& field) {
      return is_code(id, field) || (is_root[id] && field.value == Datum::of_node(id));
    };
    if (std::erase_if(fields, is_hidden) != 0) trimmed.emplace_back(id, std::move(fields));
  });
  for (const auto& [id, fields] : trimmed)
    graph.define(id, std::vector(graph.items(id).begin(), graph.items(id).end()), fields);
  for (const auto [name, module] : graph.entries(shown[std::string(root::loaded)])) {
    if (name.is(Kind::string) && module.is_node()) shown.emplace(graph.text(name), module);
  }
  if (const auto engine = shown.find(root::engine); engine != shown.end()) {
    std::vector<Field> parts = graph.fields(engine->second.node());
    std::erase_if(parts, [&](const Field& part) {
      return part.value.is_node() && graph.slots(part.value.node()).empty();
    });
    graph.define(engine->second.node(), {}, parts);
  }
  std::erase_if(shown, [&](const auto& entry) {
    const auto& [label, value] = entry;
    if (label == root::loaded || label == root::modules) return true;
    return graph.slots(value.node()).size() ==
           std::size_t{graph.has(value.node(), Tag::host)} + std::size_t{graph.has(value.node(), Tag::meta)};
  });
  set_sections(graph, state, shown);
  graph.set_entries(state.node(),
                    std::array{Field{Tag::changes, {}}, Field{graph.intern("links"), {}},
                               Field{graph.intern("lent"), {}}, Field{graph.intern("borrowed"), {}}});
}

}  // namespace moonstate::detail
