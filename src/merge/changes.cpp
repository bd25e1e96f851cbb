#include "merge/changes.hpp"

#include <algorithm>

#include "base/rank_sort.hpp"
#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/importer.hpp"
#include "graph/path.hpp"
#include "merge/literal_values.hpp"
#include "merge/module_records.hpp"
#include "merge/refusals.hpp"

namespace moonstate::detail {
namespace {

class Changer {
 public:
  Changer(const MergeContext& context, Merged& merged)
      : context_(context),
        state_(context.state),
        graph_(state_.graph),
        boot_(context.boot.graph),
        merged_(merged),
        importer_(graph_, boot_) {}

  void run(std::span<const Difference> differences, std::span<const std::pair<NodeId, NodeId>> old_objects) {
    for (const auto& [fresh, old] : old_objects) importer_.link(fresh, old);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (const NodeId partner = context_.pairing.partner(id); partner != no_node) link(id, partner);
    }
    std::vector<std::string> lost_locals;
    for (const Difference& entry : differences) {
      if (state_.is_file_local[entry.place.holder] &&
          (entry.has_moved || entry.fresh_place.holder == no_node))
        lost_locals.emplace_back(context_.ownership.label_of(entry.place.holder));
      // Such a global has no key in the new boot, and its name is that of a local.
      move_keys_.emplace_back(entry.has_moved && entry.fresh_place.key.is_nil() ? entry.fresh_place.name
                                                                                : "");
    }
    for (const Difference& entry : differences)
      change(entry, move_keys_[static_cast<std::size_t>(&entry - differences.data())]);
    for (const NodeId id : context_.pairing.paired()) add_upvalues(id);
    take_roots();
    take_records(state_, context_.boot, merged_.orphaned_modules, importer_);
    importer_.finish();
    settle_imports();
    write(former_entries_, &SavedState::set_former_entries);
    write(entries_, &SavedState::set_entries);
    for (const std::string& label : lost_locals) state_.roots.erase(label);
  }

 private:
  using Entries = std::vector<std::pair<NodeId, Field>>;

  /// All of one holder's at once.
  void write(Entries& entries, void (SavedState::*set_all)(NodeId, std::span<const Field>)) {
    sort_by_rank(entries, graph_.size(), [](const auto& entry) { return entry.first; });
    std::vector<Field> own;
    for (std::size_t at = 0; at < entries.size(); ++at) {
      own.push_back(entries[at].second);
      if (at + 1 < entries.size() && entries[at + 1].first == entries[at].first) continue;
      (state_.*set_all)(entries[at].first, own);
      own.clear();
    }
  }

  void link(NodeId id, NodeId partner) {
    importer_.link(partner, id);
    merged_.partners.set(id, partner);
  }

  void set(NodeId holder, Datum key, Datum value) {
    entries_.push_back({holder, {key, value}});
    former_entries_.push_back({holder, {key, value}});
  }

  void change(const Difference& entry, const std::string& move_key) {
    const NodeId holder = entry.place.holder;
    if (entry.items) return change_items(entry);
    if (entry.has_moved) {
      if (entry.place.key != Tag::cell) set(holder, entry.place.key, {});
      const Datum key = move_key.empty() ? importer_.take(entry.fresh_place.key) : graph_.intern(move_key);
      if (!entry.follows() || entry.fresh.is_nil())
        late_entries_.push_back(
            {importer_.take(Datum::of_node(entry.fresh_place.holder)).node(), {key, entry.now}});
      return;
    }
    if (!entry.follows() || entry.fresh_place.holder == no_node) return;
    set(holder, entry.place.key.is_nil() ? importer_.take(entry.fresh_place.key) : entry.place.key,
        importer_.take(entry.fresh));
  }

  void change_items(const Difference& list) {
    const NodeId id = list.place.holder;
    std::vector<Datum> items;
    for (const Difference::Item& item : *list.items)
      items.push_back(item.is_fresh ? importer_.take(item.value) : item.value);
    state_.detach(id);
    const auto give = [&](NodeId table) {
      std::vector<Field> fields = graph_.fields(table);
      std::erase_if(fields, [&](const Field& field) {
        return field.key.is(Kind::integer) && field.key.bits() - 1 < items.size();
      });
      graph_.define(table, items, fields);
    };
    give(id);
    if (list.follows()) give(state_.was[id]);
    const TableLayout* layout = list.follows() ? boot_.layout(list.fresh_place.holder) : nullptr;
    graph_.set_layout(id, layout == nullptr ? std::nullopt : std::optional(*layout));
  }

  void add_upvalues(NodeId closure) {
    if (!graph_.has(closure, Tag::fn)) return;
    for (const auto [name, cell] : boot_.fields(context_.pairing.partner(closure))) {
      if (name.is(Kind::string) && !graph_.find_slot(closure, boot_, name))
        entries_.push_back({closure, {importer_.take(name), importer_.take(cell)}});
    }
  }

  void take_roots() {
    const bool is_whole_boot = context_.boot.roots.contains(root::shared);
    std::erase_if(state_.roots, [&](const auto& entry) {
      return is_whole_boot && root::is_environment(entry.first) && !context_.boot.roots.contains(entry.first);
    });
    for (const auto& [label, value] : context_.boot.roots) {
      if (state_.roots.contains(label)) continue;
      state_.roots[label] = importer_.take(value);
      state_.is_file_local.set(state_.root(label), root::is_local(label));
    }
  }

  void settle_imports() {
    std::uint32_t last_rank = last_rank_in(graph_);
    graph_.births.resize(graph_.size());
    std::ranges::stable_sort(importer_.added, {},
                             [&](const auto& entry) { return context_.origins.stamp(entry.second); });
    for (const auto& [id, fresh] : importer_.added) {
      if (context_.origins.stamp(fresh) == 0) continue;
      link(id, fresh);
      merged_.is_imported.set(id, true);
      state_.was.set(id, id);
      graph_.births[id].rank = ++last_rank;
      if (const FunctionCode* code = context_.origins.code_of(fresh)) state_.functions.settle(id, *code);
    }
    entries_.insert(entries_.end(), late_entries_.begin(), late_entries_.end());
  }

  const MergeContext& context_;
  SavedState& state_;
  Graph& graph_;
  const Graph& boot_;
  Merged& merged_;
  Importer importer_;
  std::vector<std::string> move_keys_;
  Entries entries_, former_entries_;
  /// The values that have moved, which overrule what is new in their places.
  Entries late_entries_;
};

}  // namespace

void list_removals(const MergeContext& context, std::span<const Difference> differences, PathFinder& paths,
                   std::vector<Removal>& removals) {
  const Graph& graph = context.state.graph;
  for (const Difference& entry : differences) {
    const NodeId holder = entry.place.holder;
    if (entry.items) {
      const auto items = graph.items(holder);
      const std::string path = paths.path_to(holder);
      for (std::size_t at = 0; entry.follows() && at < items.size(); ++at) {
        if (items[at].is_node() && context.pairing.partner(items[at].node()) == no_node)
          removals.push_back({holder, {}, items[at], items[at], path + step_to_record(graph, holder, at)});
      }
    } else if (entry.follows() && !entry.has_moved && entry.place.key != Tag::data &&
               (entry.was.is_node() || !context.state.is_same(entry.now, entry.was))) {
      const bool is_local = entry.fresh_place.holder == no_node;
      removals.push_back({is_local ? no_node : holder, entry.place.key, entry.was, entry.now,
                          path_of(context, entry, paths), false,
                          std::string(is_local ? context.ownership.label_of(holder) : "")});
    }
  }
}

void make_changes(const MergeContext& context, std::span<const Difference> differences,
                  std::span<const std::pair<NodeId, NodeId>> old_objects, Merged& merged) {
  Changer(context, merged).run(differences, old_objects);
}

}  // namespace moonstate::detail
