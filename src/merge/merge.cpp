#include "merge/merge.hpp"

#include <algorithm>
#include "document/keys.hpp"
#include "graph/content.hpp"
#include "merge/changes.hpp"
#include "merge/module_records.hpp"
#include "merge/refusals.hpp"

namespace moonstate::detail {
namespace {

void pair_all(SavedState& state, const NewBoot& boot, Pairing& pairing) {
  for (const auto& [fresh, old] : boot.old_objects) pairing.alias(old, fresh);
  const auto records = boot.side.roots.find(root::modules);
  if (records != boot.side.roots.end())
    pairing.link(state.table_at_root(root::modules), records->second.node());
  pairing.pair_roots();
  pair_homeless_stand_ins(state, boot.side, pairing);
  for (NodeId id = 0; boot.old_objects.empty() && id < state.graph.size(); ++id) {
    if (state.found[id] != no_node) pairing.pair(id, state.found[id]);
  }
  pairing.run();
}

bool can_precede_migrations(const MergeContext& context, const Difference& entry) {
  if (!entry.follows() && !entry.items) return false;
  if (entry.has_moved || entry.fresh_place.holder == no_node || !context.state.is_same(entry.now, entry.was))
    return false;
  const bool is_addition = !entry.items && entry.was.is_nil() && entry.place.key != Tag::cell;
  if (is_addition || is_closure(context.state.graph, entry.was)) return true;
  return !context.ownership.is_of_globals(entry.place.holder) &&
         (!context.ownership.is_touched(entry.now) || context.ownership.is_held(entry.now));
}

/// What a player would miss: a record with an `id` or a `name`, or one under a written key.
NodeMap<bool> find_content(const MergeContext& context, const std::set<std::string>& orphaned) {
  const SavedState& state = context.state;
  NodeMap<bool> is_content;
  for (NodeId id = 0; id < state.graph.size(); ++id) {
    if (state.was[id] == no_node || !state.graph.is_table(id)) continue;
    if (!context.evidence.written_id(Evidence::old, id).is_nil()) is_content.set(id, true);
    for (const auto [key, value] : state.graph.fields(state.was[id])) {
      if (key.is(Kind::string) && is_table(state.graph, value) &&
          (!context.source.is_known() || context.source.had_name(state.graph.text(key))))
        is_content.set(value.node(), true);
    }
  }
  // What an orphaned module made is still there to be required.
  for (const ModuleRecord& module : list_modules(state)) {
    const std::uint64_t maker = orphaned.contains(module.name)
                                    ? state.maker_of(state.graph.get(module.record, key::first).node())
                                    : 0;
    for (NodeId id = 0; maker != 0 && id < state.graph.size(); ++id) {
      if (state.maker_of(id) == maker) is_content.set(id, false);
    }
  }
  return is_content;
}

}  // namespace

Merged merge(SavedState& state, const NewBoot& boot, const SourceChange& source, const MergeTerms& terms,
             LoadReport& report) {
  std::vector<Removal> removals = unshelve(state);
  const Side old_side{state.graph, state.roots, &state.was, &state.boot_ranks};
  const Evidence evidence(old_side, boot.side, source, boot.chance, boot.is_repeatable);
  Pairing pairing(old_side, boot.side, evidence, &state.functions, &boot.origins);
  pair_all(state, boot, pairing);
  pair_moved_tables(state, boot.side, source, pairing);
  take_out_homeless(state, boot.side, pairing, removals, report);
  state.set_paths();

  const Ownership ownership(state, pairing, source.usage(), boot.side.graph, boot.pins);
  const MergeContext context{state, boot.side, boot.origins, source, evidence, pairing, ownership};
  Merged merged{.orphaned_modules = find_orphaned_modules(context)};
  Strays strays = Strays::find(state, boot.side, pairing, source);
  strays.add_defaults(state, pairing, terms.added);
  std::vector<Difference> differences = find_differences(context);
  spare_modules(context, merged.orphaned_modules, strays, differences);
  follow_moves(context, strays, differences);
  keep_tied_values(context, differences);

  PathFinder paths(state.graph);
  std::vector<Removal> foreseen;
  if (terms.is_before_migrations) {
    std::vector<Difference> deferred;
    std::ranges::copy_if(differences, std::back_inserter(deferred),
                         [&](const Difference& entry) { return !can_precede_migrations(context, entry); });
    list_removals(context, deferred, paths, foreseen);
    std::erase_if(differences,
                  [&](const Difference& entry) { return !can_precede_migrations(context, entry); });
    for (Difference& entry : differences) entry.reason.clear();
    merged.added = strays.come;
  } else {
    merged.refusals = find_refusals(context, strays, differences, terms.removed, paths);
  }
  report_differences(context, differences, paths, report);
  const std::size_t known = removals.size();
  list_removals(context, differences, paths, removals);
  const NodeMap<bool> is_content =
      removals.empty() && foreseen.empty() ? NodeMap<bool>() : find_content(context, merged.orphaned_modules);

  const std::vector<CopiedField> copied = find_copied_fields(context, differences);

  // From here on the graph changes, and with it all that points into its text.
  make_changes(context, differences, boot.old_objects, merged);
  for (Removal& removal : std::span(removals).subspan(known)) {
    if (removal.holder == no_node) removal.key = state.graph.add_string(removal.label);
  }
  shelve(state, source, merged.partners, is_content, removals, report);
  label_foreseen(state, merged.partners, is_content, foreseen);
  merged.lacks = give_copied_fields(state, source, copied, report);
  return merged;
}

NodeLinks pair_unchanged(SavedState& state, const Boot& boot, bool& has_same_data) {
  const Baseline& baseline = *boot.baseline;
  const Graph& graph = baseline.graph();
  const auto is_repeated = [&](NodeId id, NodeId fresh) {
    // A handle's data is the host's affair.
    if (fresh != no_node && state.graph.has(id, Tag::type)) return graph.has(fresh, Tag::type);
    const auto same = [&](Datum was, Datum now) {
      return was.is_node() && now.is_node() ? state.boot_ranks[was.node()] == baseline.rank_of(now.node())
                                            : same_scalar(state.graph, was, graph, now);
    };
    return fresh != no_node &&
           std::ranges::equal(state.graph.slots(state.was[id]), graph.slots(fresh), same) &&
           std::ranges::equal(state.graph.keys(state.was[id]), graph.keys(fresh), same);
  };
  // Most boots make the same objects in the same order.
  NodeLinks partners;
  has_same_data = state.baseline->last_rank() == baseline.last_rank();
  for (NodeId id = 0; has_same_data && id < state.graph.size(); ++id) {
    if (state.boot_ranks[id] == 0) continue;
    partners.set(id, baseline.node_of(state.boot_ranks[id]));
    has_same_data = is_repeated(id, partners[id]);
  }
  if (has_same_data) return partners;
  const Side old_side{state.graph, state.roots, &state.was, &state.boot_ranks};
  const Side new_side{graph, baseline.roots()};
  const Evidence evidence(old_side, new_side);
  Pairing pairing(old_side, new_side, evidence, nullptr, nullptr);
  pairing.pair_roots();
  pairing.run();
  for (NodeId id = 0; id < state.graph.size(); ++id) {
    if (const NodeId fresh = baseline.node_of(state.boot_ranks[id]); fresh != no_node)
      pairing.pair(id, fresh);
  }
  return pairing.take_partners();
}

}  // namespace moonstate::detail
