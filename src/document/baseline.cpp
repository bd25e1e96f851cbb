#include "document/baseline.hpp"

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/expect.hpp"

namespace moonstate::detail {
namespace {

std::int64_t count_tables(const Graph& graph, Datum roots) {
  std::int64_t count = 0;
  Walk walk(graph);
  walk.reach(roots);
  walk.follow_edges(
      [&](Edge, NodeId child, bool is_first) { count += is_first && graph.is_table(child) ? 1 : 0; });
  return count;
}

}  // namespace

std::shared_ptr<const Baseline> Baseline::of_capture(Graph graph, const Roots& roots) {
  std::vector<Field> labelled;
  for (const auto& [label, value] : roots) labelled.push_back({graph.add_string(label), value});
  const Datum record = graph.add_record(std::move(labelled));
  std::vector<Field> fields = document_fields(graph, format_version);
  fields.insert(fields.end(), {{graph.intern("roots"), record},
                               {graph.intern("tables"), Datum::of_integer(count_tables(graph, record))}});
  graph.root = graph.add_record(std::move(fields));
  return std::make_shared<const Baseline>(std::move(graph));
}

std::shared_ptr<const Baseline> Baseline::of_document(Graph graph) {
  const Datum roots = graph.get(graph.root, "roots");
  expect_table(graph, roots, "a baseline's `roots`");
  // Ranks are counted along the document, so they would all shift.
  if (graph.get(graph.root, "tables") != Datum::of_integer(count_tables(graph, roots)))
    fail_invalid("a table has been added to a baseline, or taken from it; edit the `states` instead");
  return std::make_shared<const Baseline>(std::move(graph));
}

Baseline::Baseline(Graph its_graph) : Annex(std::move(its_graph)) {
  const Graph& own = graph();
  for (const auto [label, value] : own.entries(own.get(own.root, "roots"))) {
    if (!value.is_node()) fail_invalid("a baseline's root must be an object");
    roots_.emplace(expect_text(own, label, "a label of a baseline's `roots`"), value);
  }
  for (NodeId id = 0; id < own.births.size(); ++id) {
    const std::uint32_t rank = rank_of(id);
    if (rank == 0) continue;
    if (rank > own.size() || node_of(rank) != no_node) fail_invalid("a baseline's `order` is garbled");
    by_rank_.resize(std::max<std::size_t>(by_rank_.size(), rank + 1), no_node);
    by_rank_[rank] = id;
  }
  std::vector<ModuleSpans::Span> spans;
  for (const auto [name, record] :
       own.entries(root(root::modules) == no_node ? Datum() : Datum::of_node(root(root::modules)))) {
    const Datum first = own.get(record, key::first);
    const Datum last = own.get(record, key::last);
    if (first.is_node() && last.is_node() && own.get(record, key::script).is_nil())
      spans.push_back({rank_of(first.node()), rank_of(last.node())});
  }
  spans_ = ModuleSpans(spans);
}

NodeId Baseline::root(std::string_view label) const {
  const auto found = roots_.find(label);
  return found == roots_.end() ? no_node : found->second.node();
}

const Baseline::Owned& Baseline::owned() const {
  std::call_once(has_owned_, [this] {
    const Graph& own = graph();
    owned_.homes.resize(own.size());
    owned_.is_shared.resize(own.size());
    Walk all(own);
    all.reach(own.root);
    all.follow_edges([&](Edge, NodeId child, bool is_first) { owned_.is_shared[child] = !is_first; });
    Walk walk(own);
    for (const auto& [label, value] : roots_) {
      const bool is_data = label == root::globals || label == root::shared || label == root::kept;
      if (is_data) owned_.homes[value.node()] = Edge();
      if (is_data) walk.reach(value);
    }
    std::vector<bool> is_root(own.size());
    for (const auto& entry : roots_) is_root[entry.second.node()] = true;
    walk.visit_each([&](NodeId id) {
      for_each_child(own, id, [&](Edge edge, NodeId child) {
        const bool is_plain =
            own.is_table(child) && rank_of(child) != 0 && !is_root[child] && maker_of(child) == 0;
        if (is_plain && !edge.is_key && !own.slot_key(id, edge.slot).is_node() && walk.reach(child))
          owned_.homes[child] = edge;
      });
    });
  });
  return owned_;
}

}  // namespace moonstate::detail
