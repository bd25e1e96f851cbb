
#include <algorithm>

#include "base/fail.hpp"
#include "document/keys.hpp"
#include "graph/content.hpp"
#include "upgrade/old_boot.hpp"
#include "vm/heap.hpp"

namespace moonstate::detail {
OldBoot::OldBoot(const Boot& boot, const CodeCatalog& code)
    : baseline_(*boot.baseline), graph_(baseline_.graph()), origins_(boot.origins) {
  add_roots();
  roles_.resize(graph_.size());
  edges_.resize(graph_.size());
  depths_.resize(graph_.size());
  add_file_locals();
  claim_all(code);
  make_pinned_whole(boot.pins);
}

std::uint64_t OldBoot::maker_of(NodeId id) const {
  return graph_.has(id, Tag::host) ? 1 : baseline_.maker_of(id);
}

/// A host's table is named by its path, which so tells where it was.
void OldBoot::add_roots() {
  using enum Root::Kind;
  const auto host = [&](std::string_view name) {
    return baseline_.root(fmt::format("{}{}", root::host_prefix, name));
  };
  const NodeId base = host("(base)") != no_node ? host("(base)") : graph_.add_record({}).node();
  const NodeId loaded = baseline_.root(root::loaded);
  roots_["(base)"] = {library, Datum::of_node(base)};
  roots_[std::string(old_loaded_root)] = {library, Datum::of_node(loaded)};
  if (host("string/metatable") != no_node)
    roots_["(strings)"] = {library, Datum::of_node(host("string/metatable"))};
  for (const auto& [label, value] : baseline_.roots()) {
    if (!label.starts_with(root::host_prefix)) {
      const bool is_data = label == root::globals || label == root::shared || label == root::kept;
      if (!root::is_local(label))
        roots_[label] = {is_data                                         ? data
                         : label.starts_with('(') && label != root::held ? library
                                                                         : script,
                         value};
      continue;
    }
    const std::string name = label.substr(root::host_prefix.size());
    if (name.starts_with('(')) continue;
    const std::size_t end = name.ends_with("/metatable") ? name.rfind('/') : name.rfind('.');
    const NodeId parent = end == std::string::npos ? no_node : host(name.substr(0, end));
    if (parent != no_node) {
      const Datum place = name[end] == '/' ? Datum(Tag::meta) : graph_.intern(name.substr(end + 1));
      if (!graph_.find_slot(parent, graph_, place))
        graph_.set_entries(parent, std::array{Field{place, value}});
      continue;
    }
    graph_.set(Datum::of_node(base), name, value);
    roots_.try_emplace(name, Root{library, value});
  }
  if (host("package") != no_node)
    graph_.set(Datum::of_node(host("package")), "loaded", Datum::of_node(loaded));
  for (const auto [name, value] : graph_.fields(loaded)) {
    if (name.is(Kind::string)) roots_.try_emplace(std::string(graph_.text(name)), Root{library, value});
  }
}

void OldBoot::add_file_locals() {
  for (const auto [id, code] : origins_.closures) {
    const FunctionCode& function = *code;
    OldRoots& locals = origins_.repeated_files.contains(function.file) ? first_run_locals_ : roots_;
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
  // And those that only one of boot's coroutines has.
  for (const auto& [label, cell] : baseline_.roots()) {
    if (root::is_local(label))
      roots_.try_emplace(label,
                         Root{maker_of(cell.node()) != 0 ? Root::Kind::library : Root::Kind::script, cell});
  }
}

bool OldBoot::claim(Datum value, Edge edge) {
  if (!value.is_node()) return false;
  const NodeId id = value.node();
  if (roles_[id] != Role::none || (edge.parent != no_node && origins_.stamp(id) == 0) ||
      (id < origins_.end() && !origins_.object(id).is_reusable) || graph_.has(id, Tag::name))
    return false;
  const bool has_whole_owner = edge.parent != no_node && roles_[edge.parent] == Role::whole;
  roles_[id] = has_whole_owner && origins_.object(id).type == Raw::table ? Role::whole : Role::named;
  if (edge.parent != no_node) depths_[id] = depths_[edge.parent] + 1;
  edges_[id] = edge;
  claimed_.push_back(id);
  return true;
}

template <typename Follows>
void OldBoot::spread(std::size_t from, Follows follows) {
  for (std::size_t next = from; next < claimed_.size(); ++next) {
    for_each_child(graph_, claimed_[next], [&](Edge edge, NodeId child) {
      if (follows(edge.parent, child)) claim(Datum::of_node(child), edge);
    });
  }
}

/// An object belongs to what made it, as far as that can be told; aliases come last.
void OldBoot::claim_all(const CodeCatalog& code) {
  const auto claim_roots = [&](Root::Kind kind) {
    const std::size_t known = claimed_.size();
    for (const auto& [label, own] : roots_) {
      if (own.kind != kind || !claim(own.value, {})) continue;
      labels_[own.value.node()] = label;
      if (kind == Root::Kind::data) roles_[own.value.node()] = Role::whole;
    }
    return std::vector(claimed_.begin() + static_cast<std::ptrdiff_t>(known), claimed_.end());
  };
  const std::vector<NodeId> data = claim_roots(Root::Kind::data);
  const std::vector<NodeId> scripts = claim_roots(Root::Kind::script);
  const std::size_t first = claimed_.size();
  claim_roots(Root::Kind::library);
  for (const bool crosses_modules : {false, true}) {
    spread(first, [&](NodeId parent, NodeId child) {
      if (roles_[child] != Role::none || child >= origins_.end()) return false;
      if (origins_.object(child).upvalue != 0) return true;
      const std::uint64_t maker = maker_of(child);
      return maker != 0 && (crosses_modules || maker == maker_of(parent));
    });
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

void OldBoot::make_pinned_whole(const Pins& pins) {
  Walk walk(graph_);
  const auto reach = [&](NodeId id) {
    if (id != no_node && graph_.is_table(id) && !graph_.has(id, Tag::host)) walk.reach(id);
  };
  for (const std::string& name : pins.globals)
    reach(node_with_role(graph_.get(Datum::of_node(root(root::globals)), name)));
  for (const NodeId table : pins.tables) reach(node_with_role(Datum::of_node(table)));
  walk.visit_each([&](NodeId id) {
    roles_[id] = Role::whole;
    // Also one that a local of the same file made, but not another module's.
    for_each_child(graph_, id, [&](Edge, NodeId child) {
      if (roles_[child] != Role::none && maker_of(child) == maker_of(id)) reach(child);
    });
  });
}

bool OldBoot::is_own_cell(Datum value) const {
  return value.is_node() && graph_.has(value.node(), Tag::cell) && edges_[value.node()].parent != no_node;
}

const std::string& OldBoot::label_of_root(NodeId id) const {
  while (edges_[id].parent != no_node) id = edges_[id].parent;
  return labels_.at(id);
}

NodeId OldBoot::first_run_local(std::string_view label) const {
  const auto found = first_run_locals_.find(label);
  return found == first_run_locals_.end() ? no_node : node_with_role(found->second.value);
}

NodeId OldBoot::root(std::string_view label) const {
  const auto found = roots_.find(label);
  return found == roots_.end() ? no_node : node_with_role(found->second.value);
}

}  // namespace moonstate::detail
