#include "upgrade/baseline/baseline.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "graph/content.hpp"
#include "vm/heap.hpp"

namespace moonstate::detail {
namespace {

constexpr std::uint64_t place_in_era = (std::uint64_t{1} << Stamp::era_shift) - 1;

}  // namespace

Baseline::Baseline(Graph graph, StateCapture captured, const CodeCatalog& code, bool modules_only)
    : graph_(std::move(graph)),
      origins_(std::move(captured.origins)),
      roots_(std::move(captured.roots)),
      module_spans_(std::move(captured.module_spans)),
      roles_(graph_.size()),
      edges_(graph_.size()),
      depths_(graph_.size()) {
  add_file_locals();
  claim_all(code, modules_only);
  claimed_ = {};
}

void Baseline::add_file_locals() {
  for (const auto [id, code] : origins_.closures) {
    const FunctionCode& function = *code;
    Roots& locals = origins_.repeated_files.contains(function.file) ? first_run_locals_ : roots_;
    for (const UpvalueFacts& upvalue : function.facts.upvalues) {
      if (!upvalue.file_level) continue;
      const Datum cell = graph_.get(Datum::of_node(id), upvalue.name);
      const std::uint64_t stamp = origins_.stamp(cell.node());
      Root& root = locals[function.file + ":" + upvalue.name];
      // A file that ran twice has two of each; the first keeps the name.
      if (root.value.is_node() && origins_.stamp(root.value.node()) <= stamp) continue;
      const bool is_library = maker_of(cell.node()) != 0 || maker_of(id) != 0;
      root = {is_library ? Root::Kind::library : Root::Kind::script, cell};
    }
  }
}

bool Baseline::claim(Datum value, Edge edge) {
  if (!value.is_node()) return false;
  const NodeId id = value.node();
  if (roles_[id] != Role::none || origins_.stamp(id) == 0 || !origins_.object(id).can_be_named) return false;
  const bool has_whole_owner = edge.parent != no_node && roles_[edge.parent] == Role::whole;
  roles_[id] = has_whole_owner && origins_.object(id).type == Raw::table ? Role::whole : Role::named;
  if (edge.parent != no_node) depths_[id] = depths_[edge.parent] + 1;
  edges_[id] = edge;
  claimed_.push_back(id);
  return true;
}

template <typename Follows>
void Baseline::spread(std::size_t from, Follows follows) {
  for (std::size_t next = from; next < claimed_.size(); ++next) {
    for_each_child(graph_, claimed_[next], [&](Edge edge, NodeId child) {
      if (follows(edge.parent, child)) claim(Datum::of_node(child), edge);
    });
  }
}

/// An object belongs to what made it, as far as that can be told; aliases come last.
void Baseline::claim_all(const CodeCatalog& code, bool modules_only) {
  const auto claim_roots = [&](Root::Kind kind) {
    const std::size_t first = claimed_.size();
    for (const auto& [label, root] : roots_) {
      if (root.kind != kind || !claim(root.value, {})) continue;
      labels_[root.value.node()] = label;
      if (kind == Root::Kind::data) roles_[root.value.node()] = Role::whole;
    }
    return std::vector(claimed_.begin() + static_cast<std::ptrdiff_t>(first), claimed_.end());
  };
  const std::vector<NodeId> data = claim_roots(Root::Kind::data);
  const std::vector<NodeId> scripts = modules_only ? std::vector<NodeId>() : claim_roots(Root::Kind::script);
  for (const Root::Kind kind : {Root::Kind::library, Root::Kind::global_class}) {
    const std::size_t first = claimed_.size();
    claim_roots(kind);
    for (const bool crosses_modules : {false, true}) {
      spread(first, [&](NodeId parent, NodeId child) {
        if (roles_[child] != Role::none) return false;
        if (origins_.object(child).upvalue != 0) return true;
        const std::uint64_t maker = maker_of(child);
        return maker != 0 && (crosses_modules || maker == maker_of(parent));
      });
    }
  }
  if (modules_only) {
    claimed_ = data;
    return spread(0, [&](NodeId, NodeId child) { return origins_.object(child).type == Raw::table; });
  }

  const std::size_t made = claimed_.size();
  // A function's path through its own script outlasts any through data.
  for (const NodeId id : scripts) {
    for (std::uint32_t slot = 0; graph_.is_table(id) && slot < graph_.slots(id).size(); ++slot) {
      const Datum value = graph_.slots(id)[slot];
      if (!graph_.get(value, Tag::fn).is_nil()) claim(value, {id, slot});
    }
  }
  for (const NodeId id : data) {
    for (std::uint32_t slot = 0; slot < graph_.slots(id).size(); ++slot) {
      const Datum key = graph_.slot_key(id, slot);
      const Datum value = graph_.slots(id)[slot];
      const bool is_made_table = key.is(Kind::string) && !code.is_alias(graph_.text(key)) &&
                                 value.is_node() && graph_.is_table(value.node());
      if (is_made_table) claim(value, {id, slot});
    }
  }
  for (const NodeId id : scripts) {
    const std::string& label = labels_[id];
    const std::size_t colon = label.rfind(':');
    if (graph_.has(id, Tag::cell) && !code.is_alias(label.substr(0, colon), label.substr(colon + 1)))
      claim(graph_.slots(id)[0], {id, 0});
  }
  spread(made, [&](NodeId parent, NodeId child) { return origins_.stamp(child) > origins_.stamp(parent); });
  std::stable_partition(claimed_.begin(), claimed_.end(),
                        [&](NodeId id) { return roles_[id] == Role::whole; });
  spread(0, [](NodeId, NodeId) { return true; });
}

void Baseline::choose_stamps() {
  std::vector<std::pair<std::uint64_t, NodeId>> by_age;
  for (NodeId id = 0; id < origins_.end(); ++id) {
    if (origins_.stamp(id) != 0) by_age.emplace_back(origins_.stamp(id), id);
  }
  std::ranges::sort(by_age);
  std::uint64_t named = 0;
  std::uint64_t stamp = std::uint64_t{1} << Stamp::era_shift;
  for (const auto& [age, id] : by_age) {
    const Origin& origin = origins_.object(id);
    // The even places of an era are left for a load to give out.
    stamp = roles_[id] == Role::named && origin.upvalue == 0 ? Stamp::of_named(named++) : (stamp + 1) | 1;
    if ((stamp & place_in_era) == place_in_era) fail("boot made too many objects; make them in enter()");
    origins_.stamps[id] = stamp;
  }
  index_stamps();
}

void Baseline::index_stamps() {
  by_stamp_.clear();
  for (NodeId id = 0; id < origins_.end(); ++id) {
    const std::uint64_t stamp = origins_.stamp(id);
    if (roles_[id] == Role::none || stamp >= Stamp::first_of_play) continue;
    by_stamp_.resize(std::max<std::size_t>(by_stamp_.size(), Stamp::era(stamp) + 1));
    std::vector<NodeId>& era = by_stamp_[Stamp::era(stamp)];
    era.resize(std::max<std::size_t>(era.size(), (stamp & place_in_era) + 1), no_node);
    era[stamp & place_in_era] = id;
  }
}

NodeId Baseline::find(std::uint64_t stamp) const {
  const std::uint64_t era = Stamp::era(stamp);
  if (era == 0 || era >= by_stamp_.size() || (stamp & place_in_era) >= by_stamp_[era].size()) return no_node;
  return by_stamp_[era][stamp & place_in_era];
}

std::uint32_t Baseline::hash_of_fields(NodeId id) const {
  std::call_once(has_field_hashes_, [this] {
    FieldHasher hasher(graph_);
    field_hashes_.resize(graph_.size());
    for (NodeId table = 0; table < graph_.size(); ++table) {
      if (roles_[table] == Role::whole) field_hashes_[table] = hasher.hash_fields(table);
    }
  });
  return field_hashes_[id];
}

bool Baseline::is_own_cell(Datum value) const {
  return value.is_node() && graph_.has(value.node(), Tag::cell) && edges_[value.node()].parent != no_node;
}

const std::string& Baseline::label_of_root(NodeId id) const {
  while (edges_[id].parent != no_node) id = edges_[id].parent;
  return labels_.at(id);
}

NodeId Baseline::first_run_local(std::string_view label) const {
  const auto found = first_run_locals_.find(label);
  return found == first_run_locals_.end() ? no_node : node_with_role(found->second.value);
}

NodeId Baseline::root(std::string_view label) const {
  const auto found = roots_.find(label);
  return found == roots_.end() ? no_node : node_with_role(found->second.value);
}

}  // namespace moonstate::detail
