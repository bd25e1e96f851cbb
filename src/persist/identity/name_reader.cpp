#include "persist/identity/name_reader.hpp"

#include "common/hash.hpp"
#include "persist/identity/item_step.hpp"
#include "snapshot/expect.hpp"

namespace moonstate::detail {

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
                            : Found{baseline_.root(expect_text(document_, name, "a name's root")), false,
                                    content_hash(document_, name, 0)};
  for (; !links.empty(); links.pop_back()) {
    for (const Datum step : document_.items(links.back().node()).subspan(1)) {
      const std::uint64_t hash = Hash().add(at.hash).add(content_hash(document_, step, 1)).value();
      at = through_cell(at);
      if (at.node != no_node) at = follow(at.node, step);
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
