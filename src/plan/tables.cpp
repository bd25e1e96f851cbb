#include "plan/tables.hpp"

#include <cmath>

#include "graph/expect.hpp"
#include "plan/rename_offers.hpp"
#include "upgrade/identity/owned_tables.hpp"

namespace moonstate::detail {
namespace {

Datum expect_scalar_key(Datum key) {
  if (key.is_nil() || key.is_node() || (key.is(Kind::number) && std::isnan(key.number())))
    fail_invalid("a key that was cleared must be a string, a number or a boolean");
  return key;
}

}  // namespace

void TablePlanner::pair(Datum saved, NodeId boot) {
  const NodeId id = expect_table(document_, saved, "a table of globals");
  if (boot == no_node || pairs_[id] != no_node || is_taken_[boot] || document_.has(id, Tag::boot)) return;
  pairs_.set(id, boot);
  is_taken_.set(boot, true);
  unspread_.push_back(id);
}

void TablePlanner::pair_owned_tables(const std::set<NodeId>& without_methods) {
  for (const auto& [saved, boot] : work_.policy.merged) pair(saved, boot);
  read_notes();
  spread_pairs();
  for (const NodeId id : without_methods) lost_classes_.erase(id);
  std::erase_if(lost_classes_, [&](const auto& entry) { return pairs_[entry.first] != no_node; });
}

void TablePlanner::read_notes() {
  for (const Datum entry : expect_list(document_, work_.policy.notes, "`tables`")) {
    const Note note{document_.get(entry, "cleared"), document_.get(entry, "replaced"),
                    !document_.get(entry, "metatable").is_nil()};
    NodeId boot = work_.names.value().find(document_.get(entry, "table")).node;
    if (boot != no_node && !work_.baseline->graph().is_table(boot)) boot = no_node;
    const Datum saved = document_.get(entry, "is");
    if (saved.is_nil()) {
      notes_by_boot_[boot] = note;
      continue;
    }
    pair(saved, boot);
    notes_by_saved_[saved.node()] = note;
    if (document_.get(entry, "method").is(Kind::string)) lost_classes_[saved.node()] = entry;
    // A pinned module or local.
    if (const Datum name = document_.get(entry, "table"); boot == no_node && name.is(Kind::string)) {
      Problem problem{Code::change_dropped, work_.path_to(saved.node()), file_of_name(document_, name), 0,
                      fmt::format("the place of {}, which the game's scripts no longer make",
                                  spell_name(document_, name))};
      work_.offer_rename_for(problem, name);
      report_dropped(work_.plan.report, std::move(problem));
    }
    // A table that has moved may be held only by boot's own objects, which nothing in the save leads through.
    work_.start_at(saved);
  }
}

void TablePlanner::spread_pairs() {
  if (unspread_.empty()) return;
  OwnedTables owned(document_, *work_.baseline);
  for (std::size_t next = 0; next < unspread_.size(); ++next) {
    const NodeId id = unspread_[next];
    if (const auto note = notes_by_boot_.find(pairs_[id]); note != notes_by_boot_.end())
      notes_by_saved_.emplace(id, note->second);
    std::set<std::size_t> replaced;
    if (const auto note = notes_by_saved_.find(id); note != notes_by_saved_.end()) {
      for (const Datum key : expect_list(document_, note->second.replaced, "`replaced`")) {
        if (const auto slot = document_.find_slot(id, document_, key.is_nil() ? Tag::meta : key))
          replaced.insert(*slot);
      }
    }
    for (const OwnedTables::Pair& child : owned.children(id, pairs_[id])) {
      if (!replaced.contains(child.slot)) pair(Datum::of_node(child.saved), child.boot);
    }
  }
  unspread_ = {};
}

Problem TablePlanner::problem_of_class(NodeId id, NodeId where, std::string_view words) {
  const std::string_view method = document_.text(document_.get(lost_classes_.at(id), "method"));
  Problem problem{Code::function_gone,
                  work_.path_to(where),
                  std::string(file_of_function(method)),
                  0,
                  describe_function(method) + std::string(words),
                  "keep the class in the game's scripts"};
  const Datum name = document_.get(lost_classes_.at(id), "table");
  const auto steps = name.is_node() ? document_.items(name.node()) : std::span<const Datum>();
  if (steps.size() == 2 && steps[0].is(Kind::string) && document_.text(steps[0]) == globals_root &&
      steps[1].is(Kind::string))
    offer_rename(problem, work_.policy.terms, document_.text(steps[1]), "NEW_NAME");
  return problem;
}

std::map<NodeId, Problem> TablePlanner::take_lost_methods() {
  std::map<NodeId, Problem> problems;
  for (const auto& entry : lost_classes_) {
    const NodeId id = entry.first;
    if (!work_.plan.lost.contains(id))
      problems[id] = problem_of_class(id, id, ", and the other functions of " + work_.path_to(id));
  }
  return problems;
}

void TablePlanner::plan(NodeId id) {
  const auto keys = document_.keys(id);
  if (!keys.empty() && keys[0] == Tag::boot) {
    const NameReader::Found boot = work_.find_boot(id, Raw::table);
    if (boot.node == no_node) {
      work_.refuse_name(id, boot.is_ambiguous);
    } else {
      plan_changes(id, boot.node);
    }
  } else if (pairs_[id] != no_node) {
    plan_merge(id, pairs_[id]);
  }
  reach_entries(id);
}

void TablePlanner::reach_entries(NodeId id) {
  const auto keys = document_.keys(id);
  const auto values = document_.values(id);
  std::size_t tags = 0;
  for (; tags < keys.size() && keys[tags].is(Kind::tag); ++tags) {
    if (keys[tags] == Tag::meta) check_metatable(id, values[tags]);
  }
  // Counted first, since that is several times as fast for a long list of numbers.
  if (const auto items = document_.items(id); std::ranges::any_of(items, &Datum::is_node)) {
    for (const Datum item : items) work_.reach(item);
  }
  for (const Datum value : values.subspan(tags)) work_.reach(value);
  for (auto key = keys.rbegin(); key != keys.rend() && key->is_node(); ++key) work_.reach(*key);
}

bool TablePlanner::is_as_partner(NodeId id) {
  const Plan& plan = work_.plan;
  const Graph& own = work_.baseline->graph();
  const NodeId partner = plan.partners[id];
  const auto is_same = [&](Datum saved, Datum present) {
    if (!saved.is_node() || !present.is_node()) return same_scalar(document_, saved, own, present);
    return plan.partners[saved.node()] == present.node() &&
           plan.actions[saved.node()] != Plan::Action::load_object &&
           plan.actions[saved.node()] != Plan::Action::merge_table;
  };
  const auto keys = document_.keys(id);
  if (keys.empty() || same_shapes_[document_.shape(id)] != own.shape(partner) || own.keys(partner).empty()) {
    if (!std::ranges::equal(keys, own.keys(partner), is_same)) return false;
    same_shapes_.set(document_.shape(id), own.shape(partner));
  }
  return std::ranges::equal(document_.slots(id), own.slots(partner), is_same);
}

void TablePlanner::check_metatable(NodeId id, Datum metatable) {
  if (metatable.is_nil() || metatable == Datum::of_boolean(false)) return;
  work_.reach(metatable);
  if (!work_.may_be_table(metatable)) fail_invalid("the metatable of {} is no table", work_.path_to(id));
  // One object speaks for all of its class.
  if (!lost_classes_.contains(metatable.node()) || work_.plan.lost.contains(metatable.node())) return;
  work_.plan.lost[metatable.node()] = {work_.plan.refusals.size(), "", true};
  work_.plan.refusals.push_back(problem_of_class(metatable.node(), id, " is gone, with its class"));
}

/// Of what boot put in the table, only named fields stay, as defaults for those that the save does not know.
void TablePlanner::plan_merge(NodeId id, NodeId boot) {
  work_.decide(id, Plan::Action::merge_table, boot);
  const Graph& graph = work_.baseline->graph();
  const auto is_named = [](Datum key) { return key.is(Kind::string) || key.is(Kind::tag); };
  if (graph.items(boot).size() > document_.items(id).size() ||
      !std::ranges::all_of(graph.keys(boot), is_named))
    work_.plan.removals[id].unnamed_entries = true;
  const auto note = notes_by_saved_.find(id);
  if (note == notes_by_saved_.end()) return;
  Plan::Removals& removals = work_.plan.removals[id];
  for (const Datum key : expect_list(document_, note->second.cleared, "`cleared`"))
    removals.keys.push_back(expect_scalar_key(key));
  removals.metatable = note->second.lost_metatable;
}

void TablePlanner::plan_changes(NodeId id, NodeId boot) {
  work_.decide(id, Plan::Action::change_table, boot);
  if (!document_.has(id, Tag::length) && !document_.has(id, Tag::cleared)) return;
  const Graph& graph = work_.baseline->graph();
  Plan::Removals& removals = work_.plan.removals[id];
  if (document_.has(id, Tag::length)) removals.items = graph.items(boot).size();
  bool drops_nameless_keys = false;
  for (const Datum key :
       expect_list(document_, document_.get(Datum::of_node(id), Tag::cleared), "`$cleared`")) {
    const Datum name = document_.get(key, "object");
    if (!key.is_node()) {
      removals.keys.push_back(expect_scalar_key(key));
    } else if (name.is_nil()) {
      drops_nameless_keys = true;
    } else if (const NodeId object = work_.names.value().find(name).node; object != no_node) {
      removals.object_keys.push_back(object);
    }
  }
  for (const Datum key : drops_nameless_keys ? graph.keys(boot) : std::span<const Datum>()) {
    if (!key.is_node() || work_.baseline->role(key.node()) != Baseline::Role::none) continue;
    if (const Datum name = graph.get(key, Tag::name); name.is_nil()) {
      removals.object_keys.push_back(key.node());
    } else {
      removals.permanent_keys.push_back(work_.traits.find_permanent(graph.text(name)));
    }
  }
  work_.plan.existing.insert(work_.plan.existing.end(), removals.object_keys.begin(),
                             removals.object_keys.end());
}

}  // namespace moonstate::detail
