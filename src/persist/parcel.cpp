#include "persist/parcel.hpp"

#include <algorithm>

#include "common/fail.hpp"
#include "persist/aliases.hpp"
#include "persist/comparison.hpp"
#include "persist/subtract.hpp"
#include "snapshot/path.hpp"

namespace moonstate::detail {
namespace {

class Packer {
 public:
  Packer(const Baseline& present, const Baseline& boot,
         const std::set<std::string, std::less<>>& private_files)
      : present_(present),
        source_(present.graph()),
        since_boot_(source_, present.origins(), boot),
        private_files_(private_files),
        names_(present),
        boot_names_(boot),
        is_reached_(source_.size()),
        is_metatable_(source_.size()) {
    parcel_.graph = source_;
    for (NodeId id = 0; id < source_.size(); ++id) {
      if (const Datum metatable = source_.get(Datum::of_node(id), Tag::meta); metatable.is_node())
        is_metatable_[metatable.node()] = true;
    }
  }

  Parcel run(Datum shared, Datum data) {
    Graph& graph = parcel_.graph;
    walk(parcel_.shared = shared);
    parcel_.shared_tables = parcel_.tables.size();
    walk(parcel_.data = data);
    parcel_.aliases = write_aliases(graph, names_);
    parcel_.boot_aliases = write_aliases(graph, boot_names_);
    std::uint32_t last_rank = 0;
    rank_by_age(graph, present_.origins(), std::move(stamped_), last_rank);
    for (Birth& birth : graph.births) birth.era = 0;
    graph.root = graph.add_record({{graph.intern("shared"), shared}, {graph.intern("data"), data}});
    refuse_unsavable(graph);
    return std::move(parcel_);
  }

 private:
  void reach(Datum value) {
    if (!value.is_node() || value.node() >= is_reached_.size() || is_reached_[value.node()]) return;
    is_reached_[value.node()] = true;
    queue_.push_back(value.node());
  }

  void walk(Datum root) {
    for (reach(root); walked_ < queue_.size(); ++walked_) {
      const NodeId id = queue_[walked_];
      const bool has_contents =
          present_.role(id) == Baseline::Role::named ? pack_named(id) : pack_by_value(id);
      if (has_contents && present_.origins().object(id).type == Raw::table && walked_ != 0)
        parcel_.tables.push_back(id);
      for (const Datum key : parcel_.graph.keys(id)) reach(key);
      for (const Datum value : parcel_.graph.slots(id)) reach(value);
    }
  }

  bool pack_by_value(NodeId id) {
    Graph& graph = parcel_.graph;
    if (present_.origins().stamp(id) != 0) stamped_.push_back(id);
    const Datum name = source_.get(Datum::of_node(id), Tag::fn);
    if (name.is_nil()) return true;
    const std::string_view file = file_of_function(source_.text(name));
    if (private_files_.contains(file)) {
      const Field refusal{
          Tag::refused, graph.add_string(fmt::format("it is {}, which stays in its state; put it in a module",
                                                     describe_function(source_.text(name))))};
      graph.define(id, {}, {&refusal, 1});
    }
    parcel_.files.emplace(file);
    drop_file_locals(graph, id, present_, [](NodeId cell) { return cell; });
    return true;
  }

  Datum write_name(NodeId id) {
    const Baseline& boot = boot_names_.baseline();
    const NodeId then = since_boot_.boot_of(id);
    const bool is_of_boot = then != no_node && boot.kind_of_root(then) == Root::Kind::library;
    parcel_.roots.insert(is_of_boot ? boot.label_of_root(then) : present_.label_of_root(id));
    if (!is_of_boot) return names_.write(parcel_.graph, id);
    const Datum name = parcel_.graph.add_list(std::array{boot_names_.write(parcel_.graph, then)});
    parcel_.boot_names.emplace_back(name, source_.has(id, Tag::cell));
    return name;
  }

  bool pack_named(NodeId id) {
    Graph& graph = parcel_.graph;
    const Datum name = write_name(id);
    std::vector<Field> fields;
    if (source_.is_table(id)) {
      const bool is_known = since_boot_.boot_of(id) != no_node;
      const bool has_changed = is_known && since_boot_.has_changed(id);
      const bool has_code = std::ranges::any_of(
          source_.slots(id), [&](Datum value) { return !source_.get(value, Tag::fn).is_nil(); });
      if (present_.edge(id).parent != no_node && !is_metatable_[id] && (has_changed || !has_code)) {
        stamped_.push_back(id);
        parcel_.namesakes.push_back({id, name, has_changed || !is_known});
        return true;
      }
    } else if (const Datum function = source_.get(Datum::of_node(id), Tag::fn); !function.is_nil()) {
      fields = code_fields(source_, id);
      parcel_.files.emplace(file_of_function(source_.text(function)));
    } else if (source_.has(id, Tag::type)) {
      fields = source_.fields(id);
    }
    parcel_.needed.push_back(id);
    fields.push_back({Tag::boot, name});
    graph.define(id, {}, fields);
    return false;
  }

  const Baseline& present_;
  const Graph& source_;
  const Comparison since_boot_;
  const std::set<std::string, std::less<>>& private_files_;
  Names names_;
  Names boot_names_;
  Parcel parcel_;
  std::vector<bool> is_reached_;
  std::vector<bool> is_metatable_;
  std::vector<NodeId> queue_;
  std::size_t walked_ = 0;
  std::vector<NodeId> stamped_;
};

}  // namespace

Parcel pack(const Baseline& present, const Baseline& boot, Datum shared, Datum data,
            const std::set<std::string, std::less<>>& private_files) {
  return Packer(present, boot, private_files).run(shared, data);
}

void address(const Parcel& parcel, const Baseline& boot, Names& names) {
  // The present serves for what this state has required only during play.
  for (const Datum aliases : {parcel.boot_aliases, parcel.aliases})
    read_aliases(parcel.graph, aliases, names, true);
  if (parcel.boot_names.empty()) return;
  Names boot_names(boot);
  read_aliases(parcel.graph, parcel.boot_aliases, boot_names, true);
  const Origins& origins = names.baseline().origins();
  std::vector<NodeId> now(boot.graph().size(), no_node);
  for (NodeId id = 0; id < origins.end(); ++id) {
    if (const NodeId then = boot.find(origins.stamp(id)); then != no_node) now[then] = id;
  }
  for (const auto& [name, is_cell] : parcel.boot_names) {
    const NodeId then = boot_names.find_cell_or_value(parcel.graph, name, is_cell).node;
    if (then != no_node) names.settle(name, now[then]);
  }
}

}  // namespace moonstate::detail
