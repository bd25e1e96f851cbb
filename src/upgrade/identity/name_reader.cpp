#include "upgrade/identity/name_reader.hpp"

#include "base/hash.hpp"
#include "graph/expect.hpp"
#include "graph/function_name.hpp"
#include "upgrade/identity/item_step.hpp"

namespace moonstate::detail {

NodeId find_record(const OldBoot& baseline, std::string_view label) {
  const Graph& graph = baseline.graph();
  const std::string_view file = file_of_function(label);
  const std::string_view id = label.substr(std::min(file.size() + 2, label.size()));
  const auto is_id = [&](Datum value) {
    return value.is(Kind::string) ? graph.text(value) == id
                                  : value.is(Kind::integer) && std::to_string(value.integer()) == id;
  };
  const Datum modules = Datum::of_node(baseline.root(root::modules));
  std::multimap<std::pair<bool, std::uint32_t>, NodeId> ranked;
  for (NodeId node = 0; node < graph.size(); ++node) {
    const Edge& edge = baseline.edge(node);
    if (edge.parent == no_node || !graph.is_table(node)) continue;
    const bool has_id = is_id(identity_of(graph, Datum::of_node(node)).value);
    const Datum key = graph.slot_key(edge.parent, edge.slot);
    if (!has_id && !(key.is(Kind::string) && is_id(key))) continue;
    const std::string& owner = baseline.label_of_root(node);
    const Datum path = graph.get(graph.get(modules, owner), "file");
    if ((path.is(Kind::string) ? graph.text(path) : file_of_function(owner)) == file)
      ranked.emplace(std::pair(!has_id, baseline.depth(node)), node);
  }
  return !ranked.empty() && ranked.count(ranked.begin()->first) == 1 ? ranked.begin()->second : no_node;
}

NodeId NameReader::find_root(std::string_view label) {
  if (label.find(".lua:#") == std::string_view::npos) {
    const NodeId first =
        first_run_files.contains(file_of_function(label)) ? baseline_.first_run_local(label) : no_node;
    return first != no_node ? first : baseline_.root(label);
  }
  const auto [entry, is_new] = records_.try_emplace(label);
  if (is_new) entry->second = find_record(baseline_, label);
  return entry->second;
}

NameReader::Found NameReader::through_cell(Found at) const {
  if (const auto redirected = redirects_.find(at.hash); redirected != redirects_.end())
    return redirected->second;
  if (at.node != no_node && graph_.has(at.node, Tag::cell))
    at.node = baseline_.node_with_role(graph_.slots(at.node)[0]);
  return at;
}

NameReader::Found NameReader::follow(NodeId parent, Datum step) {
  const Datum upvalue = document_.get(step, "upvalue");
  if (graph_.is_table(parent) != upvalue.is_nil()) return {};
  const bool is_key = !document_.get(step, "key").is_nil();
  std::optional<std::size_t> slot;
  if (!step.is_node() || !upvalue.is_nil()) {
    slot = graph_.find_slot(parent, document_, step.is_node() ? upvalue : step);
  } else if (!document_.get(step, "metatable").is_nil()) {
    slot = graph_.find_slot(parent, graph_, Tag::meta);
  } else {
    ItemList& list = lists_.of(parent, is_key || !document_.get(step, "entry").is_nil());
    const ItemMatch match = find_item(list, read_item_step(document_, step));
    if (!match.place) return {no_node, match.is_ambiguous};
    slot = list.first_slot() + *match.place;
  }
  if (!slot) return {};
  return {baseline_.node_with_role(is_key ? graph_.slot_key(parent, *slot) : graph_.slots(parent)[*slot])};
}

NameReader::Found NameReader::walk(Datum name) {
  std::vector<Datum> links;
  for (; name.is_node() && !found_.contains(name.node()); name = document_.items(name.node())[0]) {
    if (expect_list(document_, name, "a name").empty() || links.size() > document_.size())
      fail_invalid("a name has no root");
    links.push_back(name);
  }
  Found at = name.is_node() ? found_[name.node()]
                            : Found{find_root(expect_text(document_, name, "a name's root")), false,
                                    content_hash(document_, name, 0)};
  for (; !links.empty(); links.pop_back()) {
    for (const Datum step : document_.items(links.back().node()).subspan(1)) {
      const std::uint64_t hash = Hash().add(at.hash).add(content_hash(document_, step, 1)).value();
      at = through_cell(at);
      if (at.node != no_node) (at = follow(at.node, step)).lost_step = step;
      if (const auto cell = cell_redirects_.find(hash); cell != cell_redirects_.end()) at = cell->second;
      at.hash = hash;
    }
    found_[links.back().node()] = at;
  }
  return at;
}

NameReader::Found NameReader::find(Datum name, bool is_cell) {
  return is_cell ? walk(name) : through_cell(walk(name));
}

void NameReader::redirect(Datum name, bool is_cell, Found to) {
  to.hash = walk(name).hash;
  (is_cell ? cell_redirects_ : redirects_)[to.hash] = to;
  found_ = {};
}

}  // namespace moonstate::detail
