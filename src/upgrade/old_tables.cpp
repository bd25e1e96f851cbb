#include <algorithm>

#include "document/keys.hpp"
#include "document/sections.hpp"
#include "graph/content.hpp"
#include "graph/expect.hpp"
#include "graph/function_name.hpp"
#include "plan/rename_offers.hpp"
#include "upgrade/identity/owned_tables.hpp"
#include "upgrade/old_state.hpp"

namespace moonstate::detail {

std::span<const Datum> WholeTables::function_entries() const {
  return expect_list(graph_, graph_.get(old_.state.self, Tag::functions), "`$functions`");
}

/// The table that holds one of the class's own functions, and clearly has most keys in common with it.
NodeId WholeTables::find_class(Datum entry, const std::set<NodeId>& taken) {
  const Graph& boot = old_.boot.graph();
  const std::vector<Field> methods = graph_.entries(graph_.get(entry, "methods"));
  const Datum name = graph_.get(entry, "table");
  const Datum last_step =
      name.is_node() && !graph_.items(name.node()).empty() ? graph_.items(name.node()).back() : Datum();
  std::set<const FunctionCode*> samples;
  for (const Field& method : methods) {
    if (is_closure(graph_, method.value) && graph_.has(method.value.node(), Tag::index))
      samples.insert(old_.state.functions.find(method.value.node()).code);
  }
  samples.erase(nullptr);
  // A class library may keep a class's methods in two tables, which their own keys tell apart.
  std::multimap<std::pair<double, bool>, NodeId, std::greater<>> ranked;
  for (NodeId table = 0; !samples.empty() && table < boot.size(); ++table) {
    const Edge& edge = old_.boot.edge(table);
    const auto is_sample = [&](Datum value) {
      return value.is_node() && samples.contains(old_.boot.origins().code_of(value.node()));
    };
    if (edge.parent == no_node || taken.contains(table) || !boot.is_table(table) ||
        std::ranges::none_of(boot.values(table), is_sample))
      continue;
    const auto is_function = [&](Datum value) { return is_closure(boot, value); };
    const auto shared = std::ranges::count_if(
        methods, [&](const Field& method) { return is_function(boot.at(table, graph_, method.key)); });
    const auto all = std::ssize(methods) + std::ranges::count_if(boot.values(table), is_function) - shared;
    if (2 * shared > std::ssize(methods) && 3 * shared > all)
      ranked.emplace(std::pair(static_cast<double>(shared) / static_cast<double>(all),
                               same_scalar(graph_, last_step, boot, boot.slot_key(edge.parent, edge.slot))),
                     table);
  }
  return !ranked.empty() && ranked.count(ranked.begin()->first) == 1 ? ranked.begin()->second : no_node;
}

void WholeTables::find_renamed_classes() {
  std::set<NodeId> taken;
  std::vector<Datum> lost;
  for (const Datum entry : function_entries()) {
    const Datum name = graph_.get(entry, "table");
    if (name.is_nil()) continue;
    const NodeId found = old_.names.find(name).node;
    if (found == no_node) lost.push_back(entry);
    taken.insert(found);
  }
  for (const Datum entry : lost) {
    const Datum name = graph_.get(entry, "table");
    // It may lie in a class that has just been found.
    const NodeId found = old_.names.find(name).node == no_node ? find_class(entry, taken) : no_node;
    if (taken.insert(found).second && found != no_node) old_.names.redirect(name, false, {found});
  }
}

void WholeTables::pair(Datum saved, NodeId boot) {
  const NodeId id = expect_table(graph_, saved, "a table of globals");
  if (boot != no_node && !graph_.has(id, Tag::boot) && old_.boot.graph().is_table(boot) &&
      old_.place(id, boot))
    paired_.push_back(id);
}

void WholeTables::pair() {
  const StateRecord& record = old_.state.record;
  if (record.value.is_nil()) {
    pair(record.globals, old_.boot.root(root::globals));
    pair(record.shared, old_.boot.root(root::shared));
  }
  if (!record.kept.is_nil()) pair(record.kept, old_.boot.root(root::kept));
  for (const Datum note :
       expect_list(graph_, graph_.get(graph_.get(old_.state.self, Tag::boot), "tables"), "`tables`")) {
    const NodeId boot = old_.names.find(graph_.get(note, "table")).node;
    const Datum saved = graph_.get(note, "is");
    if (!saved.is_nil()) pair(saved, boot);
    (saved.is_nil() ? notes_by_boot_[boot] : notes_[saved.node()]) = note;
  }
  OwnedTables owned(graph_, old_.boot);
  // NOLINTNEXTLINE(*-loop-convert): it grows meanwhile.
  for (std::size_t next = 0; next < paired_.size(); ++next) {
    const NodeId id = paired_[next];
    if (const auto note = notes_by_boot_.find(old_.state.found[id]); note != notes_by_boot_.end())
      notes_.emplace(id, note->second);
    std::set<std::size_t> replaced;
    for (const Datum key : expect_list(
             graph_, notes_.contains(id) ? graph_.get(notes_[id], "replaced") : Datum(), "`replaced`")) {
      if (const auto slot = graph_.find_slot(id, graph_, key.is_nil() ? Tag::meta : key))
        replaced.insert(*slot);
    }
    for (const OwnedTables::Pair& child : owned.children(id, old_.state.found[id])) {
      if (!replaced.contains(child.slot)) pair(Datum::of_node(child.saved), child.boot);
    }
  }
}

void WholeTables::fill_in(const NodeMap<bool>& is_untouched) {
  SavedState& state = old_.state;
  for (const Datum entry : std::vector(function_entries().begin(), function_entries().end())) {
    const std::vector<Field> others = graph_.entries(graph_.get(entry, "others"));
    if (others.empty()) continue;
    if (!std::ranges::all_of(
            others, [&](const Field& field) { return field.key.is(Kind::string) && field.value.is_node(); }))
      fail_invalid("`others` must hold the functions of a table");
    graph_.set_entries(expect_table(graph_, graph_.get(entry, "is"), "`is`"), others);
    for (const Field& other : others) {
      if (state.was[other.value.node()] == no_node) state.was.set(other.value.node(), other.value.node());
    }
  }
  for (const NodeId id : paired_) {
    const NodeId todays = state.was[id];
    const Datum note = notes_.contains(id) ? notes_[id] : Datum();
    std::vector<Field> cleared = graph_.entries(graph_.get(note, "cleared"));
    if (!graph_.get(note, "metatable").is_nil()) cleared.push_back({{}, Tag::meta});
    for (Field& field : cleared) {
      if (field.value.is_nil() || field.value.is_node() ||
          (field.value.is(Kind::number) && std::isnan(field.value.number())))
        fail_invalid("a key that was cleared must be a string, a number or a boolean");
      field = {field.value, graph_.at(todays, graph_, field.value)};
    }
    // What today's boot has under no key of a table's own may be play's, and must not go as if a patch had
    // removed it.
    for (const Field& field : graph_.fields(id)) {
      const bool is_global = id == state.record.globals.node();
      const bool is_plays =
          is_global ? state.pinned_globals.contains(graph_.text_or_empty(field.key)) : !is_untouched[id];
      if (is_plays && !is_closure(graph_, field.value) && !field.key.is(Kind::tag) && !field.key.is_node() &&
          graph_.at(todays, graph_, field.key).is_nil())
        cleared.push_back({field.key, {}});
    }
    state.was.set(id, graph_.copy_node(id));
    graph_.set_entries(state.was[id], cleared);
    state.is_pinned.set(id, !is_untouched[id] && id != state.record.globals.node());
  }
}

void WholeTables::note_lost_classes() {
  std::set<NodeId> lost;
  for (const auto& [id, note] : notes_) {
    if (old_.state.found[id] == no_node && graph_.get(note, "method").is(Kind::string)) lost.insert(id);
  }
  for (const Datum entry : function_entries()) {
    if (graph_.get(entry, "methods").is_nil() && graph_.get(entry, "is").is_node())
      lost.erase(graph_.get(entry, "is").node());
  }
  PathFinder paths(graph_);
  for (const NodeId id : lost.empty() ? std::vector<NodeId>() : old_.state.list_nodes()) {
    const Datum metatable = graph_.get(Datum::of_node(id), Tag::meta);
    // One object speaks for all of its class.
    if (!metatable.is_node() || lost.erase(metatable.node()) == 0) continue;
    const std::string_view method = graph_.text(graph_.get(notes_[metatable.node()], "method"));
    Problem problem{Code::function_gone,
                    paths.path_to(id),
                    std::string(file_of_function(method)),
                    0,
                    describe_function(method) + " is gone, with its class",
                    "keep the class in the game's scripts"};
    const std::vector<Field> steps = graph_.entries(graph_.get(notes_[metatable.node()], "table"));
    if (steps.size() == 2 && graph_.text_or_empty(steps[0].value) == root::globals &&
        steps[1].value.is(Kind::string))
      offer_rename(problem, old_.state.functions.terms(), graph_.text(steps[1].value), "NEW_NAME");
    old_.state.lost_records.emplace(metatable.node(), std::move(problem));
  }
}

}  // namespace moonstate::detail
