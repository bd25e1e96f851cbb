#include <fmt/format.h>
#include <algorithm>

#include "document/keys.hpp"
#include "document/sections.hpp"
#include "graph/content.hpp"
#include "merge/renaming.hpp"
#include "merge/shelving.hpp"

namespace moonstate::detail {
namespace {

using Names = DataRenames::Names;

class DataRenamer {
 public:
  DataRenamer(SavedState& state, const DataRenames& renames, bool is_of_past)
      : state_(state), graph_(state.graph), renames_(renames), is_of_past_(is_of_past) {}

  std::vector<Join> run() {
    const std::vector<NodeId> nodes = state_.list_nodes();
    find_structure(nodes);
    Names keys = renames_.fields;
    keys.insert(renames_.ids.begin(), renames_.ids.end());
    for (const NodeId id : nodes) {
      if (is_structure_[id] || is_past_[id]) continue;
      if (graph_.is_table(id)) rename_keys(id, id == state_.root(root::globals) ? renames_.globals : keys);
      if (!renames_.ids.empty() && (graph_.is_table(id) || graph_.has(id, Tag::cell))) rename_strings(id);
    }
    for (const Field& task : graph_.entries(state_.record.tasks)) {
      const auto event = renames_.events.find(graph_.text_or_empty(graph_.get(task.value, key::event)));
      if (event != renames_.events.end()) graph_.set(task.value, key::event, graph_.intern(event->second));
    }
    rename_locals();
    for (const Datum entry : list_shelved(state_)) {
      const Datum holder = graph_.get(entry, key::holder);
      const Names& names = holder.is_nil()                                        ? renames_.locals
                           : holder == Datum::of_node(state_.root(root::globals)) ? renames_.globals
                                                                                  : keys;
      const auto name = names.find(graph_.text_or_empty(graph_.get(entry, key::place)));
      if (name != names.end()) graph_.set(entry, key::place, graph_.intern(name->second));
    }
    return std::move(problems_);
  }

 private:
  void mark(Datum value) {
    if (value.is_node()) is_structure_.set(value.node(), true);
  }

  void mark_origin(Datum origin) {
    mark(origin);
    for (const auto [copy, is_outside] : graph_.entries(graph_.get(origin, key::outside))) {
      mark(copy);
      for (const Field& cell : graph_.entries(copy)) mark(cell.value);
    }
  }

  /// moonstate's own records, and a host's data, have keys that no script chose.
  void find_structure(std::span<const NodeId> nodes) {
    Walk data(graph_);
    for (const NodeId id : nodes) {
      if (state_.was[id] != no_node && state_.was[id] != id) is_past_.set(state_.was[id], true);
      for (const Field& frame : graph_.entries(graph_.get(Datum::of_node(id), Tag::frames)))
        mark(frame.value);
      data.reach(graph_.get(Datum::of_node(id), Tag::data));
    }
    data.visit_each([&](NodeId id) {
      is_structure_.set(id, true);
      for_each_child(graph_, id, [&](Edge, NodeId child) { data.reach(child); });
    });
    for (const Field& task : graph_.entries(state_.record.tasks)) mark(task.value);
    for (const auto& [label, table] : state_.roots) {
      if (root::is_environment(label) || label == root::loaded || label == root::modules) mark(table);
      if (label != root::modules && label != root::dormant && label != root::stand_ins) continue;
      for (const Field& entry : graph_.entries(table)) {
        for (const Datum record : {entry.value, graph_.get(entry.value, key::home)}) {
          mark(record);
          mark_origin(graph_.get(record, key::origin));
        }
        mark(graph_.get(entry.value, key::cells));
        for (const Field& cell : graph_.entries(graph_.get(entry.value, key::cells))) mark(cell.value);
      }
    }
  }

  bool is_untouched(Datum was, Datum now) const {
    return state_.is_same(was, now) && !(now.is_node() && state_.has_changed(now.node()));
  }

  void refuse_join(std::string path, std::string_view from, std::string_view to) {
    const std::string fix = "join them in that version's Lua migration";
    problems_.push_back(
        {std::string(from),
         {Code::change_dropped, path, "", 0,
          fmt::format(R"(migrations: "{}" cannot become "{}", since {} has both, and each is play's; {})",
                      from, to, path, fix),
          fix}});
  }

  /// The keys of a table that are to change, and those that are to make way.
  std::vector<std::pair<std::string, std::string>> choose_keys(NodeId id, const Names& names) {
    const Datum now = Datum::of_node(id);
    const Datum was = state_.was[id] == no_node ? Datum() : Datum::of_node(state_.was[id]);
    std::map<std::string, std::string> chosen;
    std::map<std::string, std::string> claims;
    for (const Datum table : {now, was}) {
      for (const Datum key : table.is_node() ? graph_.keys(table.node()) : std::span<const Datum>()) {
        const auto name = key.is(Kind::string) ? names.find(graph_.text(key)) : names.end();
        if (name != names.end()) chosen.insert(*name);
      }
    }
    std::vector<std::pair<std::string, std::string>> changes;
    for (const auto& [from, to] : chosen) {
      const std::string rival = claims.contains(to) ? claims[to] : chosen.contains(to) ? "" : to;
      const bool has_rival = !rival.empty() && !graph_.get(now, rival).is_nil();
      if (!has_rival || !is_of_past_ || is_untouched(graph_.get(was, rival), graph_.get(now, rival))) {
        changes.emplace_back(from, to);
        claims[to] = from;
      } else if (graph_.get(now, from).is_nil() ||
                 is_untouched(graph_.get(was, from), graph_.get(now, from))) {
        changes.emplace_back(from, "");
      } else {
        state_.set_paths();
        refuse_join(path_to(graph_, id), from, to);
      }
    }
    return changes;
  }

  void rename_keys(NodeId id, const Names& names) {
    const auto changes = names.empty() ? decltype(choose_keys(id, names))() : choose_keys(id, names);
    if (changes.empty()) return;
    state_.detach(id);
    for (const NodeId table : {id, is_of_past_ ? state_.was[id] : no_node}) {
      if (table == no_node) continue;
      std::vector<Field> removed, added;
      for (const auto& [from, to] : changes) {
        removed.push_back({graph_.intern(from), {}});
        const Datum value = graph_.get(Datum::of_node(table), from);
        if (!to.empty() && (!value.is_nil() || table == id)) added.push_back({graph_.intern(to), value});
      }
      graph_.set_entries(table, removed);
      graph_.set_entries(table, added);
    }
    for (const auto& [from, to] : changes) {
      if (id == state_.root(root::globals) && state_.pinned_globals.erase(from) != 0)
        state_.pinned_globals.insert(to);
    }
  }

  void rename_strings(NodeId id) {
    for (const NodeId node : std::set{id, state_.was[id]}) {
      for (std::size_t slot = 0; node != no_node && slot < graph_.slots(node).size(); ++slot) {
        const Datum value = graph_.slots(node)[slot];
        const auto name = value.is(Kind::string) && graph_.slot_key(node, slot) != Tag::host
                              ? renames_.ids.find(graph_.text(value))
                              : renames_.ids.end();
        if (name != renames_.ids.end()) graph_.set_slot(node, slot, graph_.intern(name->second));
      }
    }
  }

  void rename_locals() {
    for (const auto& [from, to] : renames_.locals) {
      const NodeId rival = state_.root(to);
      // A migration may have given the new one its value.
      if (state_.root(from) == no_node || (rival != no_node && state_.has_changed(rival))) continue;
      state_.roots[to] = Datum::of_node(state_.root(from));
      state_.roots.erase(from);
    }
  }

  SavedState& state_;
  Graph& graph_;
  const DataRenames& renames_;
  bool is_of_past_;
  NodeMap<bool> is_structure_, is_past_;
  std::vector<Join> problems_;
};

}  // namespace

std::vector<Join> rename_data(SavedState& state, const DataRenames& renames, bool is_of_past) {
  return renames.is_empty() ? std::vector<Join>() : DataRenamer(state, renames, is_of_past).run();
}

}  // namespace moonstate::detail
