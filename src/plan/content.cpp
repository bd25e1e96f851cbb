#include "plan/content.hpp"

#include <fmt/format.h>
#include <utility>

#include "base/hash.hpp"
#include "graph/content.hpp"

namespace moonstate::detail {
namespace {

class ContentPlanner {
 public:
  ContentPlanner(Resolution& resolution, std::map<NodeId, Problem>& lost_methods)
      : work_(resolution),
        plan_(resolution.plan),
        saved_(resolution.document),
        baseline_(*resolution.baseline),
        boot_(baseline_.graph()),
        known_(*resolution.policy.untouched),
        globals_(resolution.policy.merged.at(0).first),
        lost_methods_(lost_methods) {}

  void run() {
    find_uses();
    for (std::size_t global = 0; global < known_.globals.size(); ++global) plan_global(global);
    check_new_globals();
    for (const Untouched::Table& table : known_.tables) {
      if (is_frozen_[known_.tables[table.parent].node]) is_frozen_.set(table.node, true);
      const NodeId partner = plan_.partners[table.node];
      if (partner == no_node || baseline_.is_pinned(partner) || is_frozen_[table.node]) continue;
      const bool has_shifted = freeze_shifted_items(table.node, partner);
      if (!has_shifted && known_.wear[table.node] == Wear::untouched) plan_table(table, partner);
    }
    for (const Untouched::Batch& batch : known_.batches) check_touched(batch);
  }

 private:
  using Entry = Plan::Tuning::Entry;

  bool is_plain(Datum value) const {
    return value.is_node() && saved_.is_table(value.node()) && !saved_.has(value.node(), Tag::boot);
  }

  /// A table is *played* if play has changed anything in it, and *shared* if more than its parent leads to
  /// it.
  void find_uses() {
    NodeMap<bool> is_met;
    for (NodeId id = plan_.first; id < plan_.end; ++id) {
      if (plan_.actions[id] == Plan::Action::none) continue;
      for_each_child(saved_, id, [&](Edge, NodeId child) {
        if (child != id) (is_met[child] ? is_shared_ : is_met).set(child, true);
      });
    }
    for (auto table = known_.tables.rbegin(); table != known_.tables.rend(); ++table) {
      const NodeId parent = known_.tables[table->parent].node;
      if (has_played_child_[table->node] || known_.wear[table->node] != Wear::untouched)
        has_played_child_.set(parent, true);
      if (is_shared_[table->node]) is_shared_.set(parent, true);
    }
  }
  bool is_played(NodeId table) const {
    return has_played_child_[table] || known_.wear[table] != Wear::untouched;
  }

  bool is_same(Datum was, Datum now) const {
    if (!was.is_node() || !now.is_node()) return same_scalar(saved_, was, boot_, now);
    if (plan_.actions[was.node()] != Plan::Action::use_permanent)
      return plan_.partners[was.node()] == now.node();
    return same_scalar(saved_, saved_.get(was, Tag::name), boot_, boot_.get(now, Tag::name));
  }

  /// Whether today's boot has no place for this value, and play would miss it.
  bool would_lose(Datum was, bool is_item) const {
    if (!was.is_node() || plan_.partners[was.node()] != no_node) return false;
    if (!is_plain(was)) return plan_.actions[was.node()] == Plan::Action::load_object;
    // Without an `id`, the new list may well have this record, and a reference would then lead to a copy.
    return is_played(was.node()) ||
           (is_item && is_shared_[was.node()] && identity_of(saved_, was).key.is_nil());
  }

  void withhold(const std::string& path, std::string_view reason) {
    plan_.report.not_arrived.push_back(fmt::format("{}: {}", path, reason));
  }

  std::string path_of_global(std::size_t global) { return path_of_global(known_.globals[global].name); }
  std::string path_of_global(std::string_view name) {
    Graph keys;
    return work_.path_to(globals_.node()) + (name.empty() ? "" : step_for_key(keys, keys.intern(name)));
  }

  std::string words_for(const Entry& entry) const {
    if (entry.now.is_nil()) return "removed";
    return entry.was.is_nil()
               ? "added " + describe(boot_, entry.now)
               : fmt::format("{} -> {}", describe(saved_, entry.was), describe(boot_, entry.now));
  }

  Plan::Tuning& add_tuning(NodeId table, std::size_t global, std::vector<Entry> entries) {
    constexpr int most_spelt_out = 3;
    auto& [path, count] = paths_[global];
    if (count == 0) path = path_of_global(global);
    std::string words;
    if (count++ < most_spelt_out) {
      const Entry& first = entries[0];
      const std::string place =
          work_.path_to(table) + step_for_key(first.was.is_nil() ? boot_ : saved_, first.key);
      const std::string inside = place.substr(place.starts_with(path) ? path.size() : 0);
      words = fmt::format("{}{}{}{}", inside, inside.empty() ? "" : " ", words_for(first),
                          entries.size() > 1 ? " ..." : "");
    }
    work_.start_at(Datum::of_node(table));
    for (const Entry& entry : entries) {
      if (entry.now.is_node() && !boot_.has(entry.now.node(), Tag::name))
        plan_.existing.push_back(entry.now.node());
    }
    return plan_.tunings.emplace_back(Plan::Tuning{table, std::move(entries), path, std::move(words)});
  }

  bool is_assigned_by_a_function(std::string_view name) {
    const SourceTree& today = work_.policy.terms.outline->today;
    if (!assigned_) {
      assigned_.emplace();
      for (const std::string& path : today.paths()) {
        const auto file = path.starts_with("migrations/") ? nullptr : today.file(path);
        if (file) assigned_->merge(file->assigned_globals(false));
      }
    }
    return assigned_->contains(name);
  }

  void plan_global(std::size_t place) {
    const Untouched::Global& global = known_.globals[place];
    const auto slot = saved_.find_slot(globals_.node(), global.name);
    if ((global.wear != Wear::untouched && global.wear != Wear::touched) || baseline_.is_pinned(global.name))
      return;
    const Entry entry{slot ? saved_.slot_key(globals_.node(), *slot) : Datum(),
                      saved_.get(globals_, global.name),
                      boot_.get(Datum::of_node(baseline_.root(globals_root)), global.name)};
    if (is_same(entry.was, entry.now)) return;
    if (global.wear == Wear::touched || !slot) {
      if (!entry.now.is_nil() && FieldHasher(boot_).hash_value(entry.now) != global.hash)
        withhold(path_of_global(place), "play has changed it");
    } else if (is_assigned_by_a_function(global.name)) {
      if (!entry.now.is_nil())
        withhold(path_of_global(place), "a function assigns it, so it counts as play's");
    } else if (would_lose(entry.was, false)) {
      withhold(path_of_global(place), "play has changed its table");
    } else {
      Plan::Tuning& tuning = add_tuning(globals_.node(), place, {entry});
      tuning.unless_held =
          entry.now.is_nil() && is_plain(entry.was) && plan_.partners[entry.was.node()] == no_node;
      if (tuning.unless_held) take_lost_methods(place, tuning);
    }
  }

  /// Play may have made a global that the patch's boot sets too.
  void check_new_globals() {
    std::set<std::string_view> booted;
    for (const Untouched::Global& global : known_.globals) {
      if (global.wear != Wear::made_in_play) booted.insert(global.name);
    }
    for (const auto [key, now] : boot_.fields(baseline_.root(globals_root))) {
      if (!key.is(Kind::string) || booted.contains(boot_.text(key)) || baseline_.is_pinned(boot_.text(key)))
        continue;
      const Datum was = saved_.get(globals_, boot_.text(key));
      if (!was.is_nil() && !is_same(was, now) && boot_.get(now, Tag::fn).is_nil())
        withhold(path_of_global(boot_.text(key)), "play has changed it");
    }
  }

  void take_lost_methods(std::size_t global, Plan::Tuning& tuning) {
    const auto take = [&](NodeId table) {
      if (auto lost = lost_methods_.extract(table)) tuning.losses.push_back(std::move(lost.mapped()));
    };
    take(tuning.entries[0].was.node());
    auto table = std::ranges::lower_bound(known_.tables, global, {}, &Untouched::Table::global);
    for (; table != known_.tables.end() && table->global == global; ++table) take(table->node);
  }

  /// Of a record and the tables in it, alike on both sides.
  std::uint64_t hash_record(bool is_saved, NodeId table, int depth) {
    const Graph& graph = is_saved ? saved_ : boot_;
    Hash hash;
    hash.add((is_saved ? saved_hasher_ : boot_hasher_).hash_fields(table));
    constexpr std::size_t most_opened = 16;
    for (const Datum value :
         graph.slots(table).first(depth == 0 ? 0 : std::min(graph.slots(table).size(), most_opened))) {
      const bool is_own = is_saved ? is_plain(value)
                                   : value.is_node() && baseline_.role(value.node()) == Baseline::Role::whole;
      if (is_own) hash.add(hash_record(is_saved, value.node(), depth - 1));
    }
    return hash.value();
  }

  /// Records without an `id` are paired by place. Where the patch has moved one and play depends on which is
  /// which, none may take another's values.
  bool freeze_shifted_items(NodeId list, NodeId partner) {
    constexpr int depth = 2;
    std::vector<NodeId> records;
    for (const Datum item : saved_.items(list)) {
      if (is_plain(item) && plan_.partners[item.node()] != no_node && identity_of(saved_, item).key.is_nil())
        records.push_back(item.node());
    }
    const auto matters = [&](NodeId record) { return is_played(record) || is_shared_[record]; };
    if (records.empty() || (known_.wear[list] == Wear::untouched && std::ranges::none_of(records, matters)))
      return false;
    std::set<std::uint64_t> todays;
    for (const Datum item : boot_.items(partner)) {
      if (item.is_node() && boot_.is_table(item.node()))
        todays.insert(hash_record(false, item.node(), depth));
    }
    const bool has_shifted = std::ranges::any_of(records, [&](NodeId record) {
      const std::uint64_t hash = is_played(record) ? 0 : hash_record(true, record, depth);
      return todays.contains(hash) && hash != hash_record(false, plan_.partners[record], depth);
    });
    if (!has_shifted) return false;
    for (const NodeId record : records) is_frozen_.set(record, true);
    withhold(work_.path_to(list), "its records have moved, and have no `id` or `name`");
    return true;
  }

  void plan_table(const Untouched::Table& table, NodeId partner) {
    const NodeId id = table.node;
    const auto has_object_key = [](std::span<const Datum> keys) {
      return !keys.empty() && keys.back().is_node();
    };
    if (has_object_key(saved_.keys(id)) || has_object_key(boot_.keys(partner))) {
      if (saved_hasher_.hash_fields(id) != boot_hasher_.hash_fields(partner))
        withhold(work_.path_to(id), "it has keys that are objects");
      return;
    }
    std::vector<Entry> unnamed;
    for (std::size_t slot = 0; slot < saved_.slots(id).size(); ++slot) {
      const Datum key = saved_.slot_key(id, slot);
      const auto own = boot_.find_slot(partner, saved_, key);
      const Entry entry{key, saved_.slots(id)[slot], own ? boot_.slots(partner)[*own] : Datum()};
      if ((key.is(Kind::tag) && key != Tag::meta) || is_same(entry.was, entry.now)) continue;
      if (!key.is(Kind::string) && !key.is(Kind::tag)) {
        unnamed.push_back(entry);
      } else if (would_lose(entry.was, false)) {
        withhold(work_.path_to(id) + step_for_key(saved_, key), "play has changed its table");
      } else {
        add_tuning(id, table.global, {entry});
      }
    }
    // A new named field has arrived with the load.
    for (std::size_t slot = 0; slot < boot_.slots(partner).size(); ++slot) {
      const Datum key = boot_.slot_key(partner, slot);
      if (!key.is(Kind::string) && !key.is(Kind::tag) && !saved_.find_slot(id, boot_, key))
        unnamed.push_back({key, {}, boot_.slots(partner)[slot]});
    }
    if (std::ranges::any_of(unnamed, [&](const Entry& entry) { return would_lose(entry.was, true); })) {
      withhold(work_.path_to(id),
               "play has changed or kept a record for which the new list has no sure place");
    } else if (!unnamed.empty()) {
      add_tuning(id, table.global, std::move(unnamed));
    }
  }

  void check_touched(const Untouched::Batch& batch) {
    std::uint32_t sum = 0;
    for (const NodeId table : batch.tables) {
      const NodeId partner = plan_.partners[table];
      if (partner == no_node) continue;
      if (baseline_.is_pinned(partner)) return;
      const auto removals = plan_.removals.find(table);
      const auto was_cleared = [&](Datum key) {
        return removals != plan_.removals.end() &&
               (key == Tag::meta ? removals->second.metatable
                                 : std::ranges::any_of(removals->second.keys, [&](Datum own) {
                                     return same_scalar(saved_, own, boot_, key);
                                   }));
      };
      sum += boot_hasher_.hash_fields(
          partner, [&](Datum key) { return saved_.find_slot(table, boot_, key) || was_cleared(key); });
    }
    if (sum == batch.hash) return;
    const std::string path = work_.path_to(batch.tables[0]);
    withhold(batch.tables.size() == 1
                 ? path
                 : fmt::format("{} or the {} tables after it", path, batch.tables.size() - 1),
             "play has changed that table");
  }

  Resolution& work_;
  Plan& plan_;
  const Graph& saved_;
  const Baseline& baseline_;
  const Graph& boot_;
  const Untouched& known_;
  Datum globals_;
  std::map<NodeId, Problem>& lost_methods_;
  FieldHasher saved_hasher_{saved_};
  FieldHasher boot_hasher_{boot_};
  NodeMap<bool> has_played_child_;
  NodeMap<bool> is_shared_;
  NodeMap<bool> is_frozen_;
  /// Of each global, with the number of its tunings.
  std::map<std::size_t, std::pair<std::string, int>> paths_;
  std::optional<std::set<std::string_view>> assigned_;
};

}  // namespace

void plan_content(Resolution& resolution, std::map<NodeId, Problem>& lost_methods) {
  ContentPlanner(resolution, lost_methods).run();
}

}  // namespace moonstate::detail
