#include "plan/stand_ins.hpp"

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/function_name.hpp"

namespace moonstate::detail {

bool replace_lost_functions(Graph& graph, NodeId labels, const Plan& plan, const SourceTree& today,
                            Policy& policy) {
  std::vector<Field> added;
  std::map<NodeId, Datum> boxes;
  for (const auto& [id, lost] : plan.lost) {
    const Datum closure = Datum::of_node(id);
    const Datum name = graph.get(closure, Tag::fn);
    std::vector<Field> cells = graph.fields(id);
    std::erase_if(cells, [&](const Field& field) {
      return !is_cell(graph, field.value) || policy.is_file_local[field.value.node()];
    });
    std::string_view comeback = comeback_of(graph, id).empty() ? lost.comeback : comeback_of(graph, id);
    // A function that lives on may share them, and would then have others.
    if (!cells.empty() && today.file(std::string(file_of_function(graph.text(name))))) {
      cells.clear();
      comeback = Comeback::never;
    }
    for (Field& cell : cells) {
      const auto [box, is_new] = boxes.try_emplace(cell.value.node());
      if (is_new)
        box->second = graph.add_record({{graph.intern(key::value), inside_cell(graph, cell.value)}});
      cell.value = box->second;
    }
    added.push_back({closure, graph.add_record({{graph.intern(key::name), name},
                                                {graph.intern(key::code), graph.get(closure, Tag::code)},
                                                {graph.intern(key::nth), graph.get(closure, Tag::nth)},
                                                {graph.intern(key::comeback), graph.intern(comeback)},
                                                {graph.intern(key::cells), graph.add_record(cells)}})});
    // A frame still asks what its function was.
    std::vector<Field> tags = graph.fields(id);
    std::erase_if(tags, [](const Field& field) { return !field.key.is(Kind::tag); });
    graph.define(id, {&name, 1}, tags);
    policy.stand_ins.emplace(id, plan.refusals[lost.refusal]);
  }
  graph.set_entries(labels, added);
  return !added.empty();
}

void bring_back_functions(Graph& graph, NodeId labels, FunctionFinder& functions) {
  std::vector<Field> removed;
  std::map<NodeId, Datum> cells;
  for (const auto [stand_in, label] : graph.fields(labels)) {
    if (graph.get(stand_in, Tag::native).is_nil() || !graph.get(label, key::code).is(Kind::string) ||
        !graph.get(label, key::name).is(Kind::string))
      continue;
    std::vector<Field> fields = {{Tag::fn, graph.get(label, key::name)},
                                 {Tag::code, graph.get(label, key::code)},
                                 {Tag::nth, graph.get(label, key::nth)},
                                 {Tag::missing, graph.get(label, key::comeback)}};
    const Datum closure = graph.add_record(fields);
    if (functions.find(closure.node()).code == nullptr) continue;
    fields = graph.fields(closure.node());
    for (const auto [name, box] : graph.entries(graph.get(label, key::cells))) {
      if (!name.is(Kind::string) || !box.is_node()) continue;
      const auto [cell, is_new] = cells.try_emplace(box.node());
      if (is_new)
        graph.define((cell->second = Datum::of_node(graph.add_node())).node(), {},
                     std::array{Field{Tag::cell, graph.get(box, key::value)}});
      fields.push_back({name, cell->second});
    }
    graph.define(stand_in.node(), {}, fields);
    removed.push_back({stand_in, {}});
  }
  graph.set_entries(labels, removed);
}

}  // namespace moonstate::detail
