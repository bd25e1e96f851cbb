#include "upgrade/name/transfer.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "graph/refusal.hpp"
#include "upgrade/identity/shortcuts.hpp"
#include "upgrade/name/comparison.hpp"
#include "upgrade/name/name.hpp"

namespace moonstate::detail {
namespace {

class TransferNamer {
 public:
  TransferNamer(const Baseline& present, const Baseline& boot,
                const std::set<std::string, std::less<>>& private_files)
      : present_(present),
        source_(present.graph()),
        since_boot_(source_, present.origins(), boot),
        private_files_(private_files),
        names_(present),
        boot_names_(boot),
        walk_(source_),
        is_metatable_(source_.size()) {
    transfer_.graph = source_;
    for (NodeId id = 0; id < source_.size(); ++id) {
      if (const Datum metatable = source_.get(Datum::of_node(id), Tag::meta); metatable.is_node())
        is_metatable_[metatable.node()] = true;
    }
  }

  Transfer run(Datum shared, Datum data, Datum stand_ins) {
    Graph& graph = transfer_.graph;
    walk(transfer_.shared = shared);
    transfer_.shared_tables = transfer_.tables.size();
    walk(transfer_.data = data);
    if (stand_ins.is_node()) add_papers(stand_ins.node());
    transfer_.aliases = write_aliases(graph, names_);
    transfer_.boot_aliases = write_aliases(graph, boot_names_);
    std::uint32_t last_rank = 0;
    rank_by_age(graph, present_.origins(), std::move(stamped_), last_rank);
    for (Birth& birth : graph.births) birth.era = 0;
    graph.root = graph.add_record({{graph.intern("shared"), shared}, {graph.intern("data"), data}});
    refuse_unsavable(graph);
    return std::move(transfer_);
  }

 private:
  void walk(Datum root) {
    walk_.reach(root);
    walk_.visit_each([&](NodeId id) {
      const bool has_contents =
          present_.role(id) == Baseline::Role::named ? name_object(id) : copy_object(id);
      if (has_contents && present_.origins().object(id).type == Raw::table && id != transfer_.shared.node())
        transfer_.tables.push_back(id);
      // The nodes after the capture's are names. The order is that of the tables' places in `(lent)`.
      for (const auto values : {transfer_.graph.keys(id), transfer_.graph.slots(id)}) {
        for (const Datum value : values) {
          if (value.is_node() && value.node() < source_.size()) walk_.reach(value);
        }
      }
    });
  }

  void add_papers(NodeId stand_ins) {
    std::vector<Field> left = source_.fields(stand_ins);
    std::vector<Field> taken;
    // Papers may lead to further stand-ins.
    for (bool has_more = true; has_more;) {
      has_more = std::erase_if(left, [&](const Field& field) {
                   if (!field.key.is_node() || !walk_.has_reached(field.key.node())) return false;
                   walk(taken.emplace_back(field).value);
                   return true;
                 }) != 0;
    }
    transfer_.stand_ins = transfer_.graph.add_record(taken);
  }

  bool copy_object(NodeId id) {
    Graph& graph = transfer_.graph;
    if (present_.origins().stamp(id) != 0) stamped_.push_back(id);
    const Datum name = source_.get(Datum::of_node(id), Tag::fn);
    if (name.is_nil()) return true;
    const std::string_view file = file_of_function(source_.text(name));
    if (private_files_.contains(file)) {
      define_refused(
          graph, id,
          {fmt::format("it is {}, which stays in its state", describe_function(source_.text(name))),
           "put it in a module", std::string(file), present_.origins().code_of(id)->facts.line});
    }
    transfer_.files.emplace(file);
    drop_file_locals(graph, id, present_, [](NodeId cell) { return cell; });
    return true;
  }

  Datum write_name(NodeId id) {
    const Baseline& boot = boot_names_.baseline();
    const NodeId then = since_boot_.boot_of(id);
    const bool is_of_boot = then != no_node && boot.kind_of_root(then) == Root::Kind::library;
    transfer_.roots.insert(is_of_boot ? boot.label_of_root(then) : present_.label_of_root(id));
    if (!is_of_boot) return names_.write(transfer_.graph, id);
    const Datum name = transfer_.graph.add_list(std::array{boot_names_.write(transfer_.graph, then)});
    transfer_.boot_names.emplace_back(name, source_.has(id, Tag::cell));
    return name;
  }

  bool name_object(NodeId id) {
    Graph& graph = transfer_.graph;
    const Datum name = write_name(id);
    std::vector<Field> fields;
    if (source_.is_table(id)) {
      const bool is_known = since_boot_.boot_of(id) != no_node;
      const bool has_changed = is_known && since_boot_.has_changed(id);
      const bool has_code = std::ranges::any_of(
          source_.slots(id), [&](Datum value) { return !source_.get(value, Tag::fn).is_nil(); });
      // Play may have changed a late module's list, and the receiver's may then have no such place.
      const bool is_doubtful = !is_known && names_.steps_to(id) == NameWriter::Steps::places;
      if (present_.edge(id).parent != no_node && !is_metatable_[id] &&
          (has_changed || !has_code || is_doubtful)) {
        stamped_.push_back(id);
        transfer_.records.push_back({id, name, has_changed || !is_known});
        return true;
      }
    } else if (const Datum function = source_.get(Datum::of_node(id), Tag::fn); !function.is_nil()) {
      fields = code_fields(source_, id);
      transfer_.files.emplace(file_of_function(source_.text(function)));
    } else if (source_.has(id, Tag::type)) {
      fields = source_.fields(id);
    }
    transfer_.needed.push_back(id);
    fields.push_back({Tag::boot, name});
    graph.define(id, {}, fields);
    return false;
  }

  const Baseline& present_;
  const Graph& source_;
  const Comparison since_boot_;
  const std::set<std::string, std::less<>>& private_files_;
  NameWriter names_;
  NameWriter boot_names_;
  Transfer transfer_;
  Walk walk_;
  std::vector<bool> is_metatable_;
  std::vector<NodeId> stamped_;
};

}  // namespace

Transfer name_transfer(const Baseline& present, const Baseline& boot, Datum shared, Datum data,
                       Datum stand_ins, const std::set<std::string, std::less<>>& private_files) {
  return TransferNamer(present, boot, private_files).run(shared, data, stand_ins);
}

}  // namespace moonstate::detail
