#include "merge/shelving.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "document/keys.hpp"
#include "document/sections.hpp"
#include "graph/content.hpp"
#include "graph/path.hpp"
#include "graph/record_id.hpp"
#include "merge/origin.hpp"
#include "plan/rename_offers.hpp"

namespace moonstate::detail {
namespace {

/// A path without its state, and its module or local without brackets: `lib.items[id = "sword"]`.
std::string name_in_state(std::string path) {
  path.erase(0, path.find('.') + 1);
  if (const std::size_t end = path.find('>'); path.starts_with('<') && end != std::string::npos)
    path = path.erase(end, 1).substr(1);
  return path;
}

class Shelver {
 public:
  Shelver(SavedState& state, const NodeLinks& partners, const NodeMap<bool>& is_content)
      : state_(state), graph_(state.graph), partners_(partners), is_content_(is_content), live_(graph_) {
    state.reach_roots(live_, false);
    // What a function that is gone holds goes with it.
    live_.visit_each([&](NodeId id) {
      if (graph_.has(id, Tag::fn) && state_.functions.find(id).code == nullptr) return;
      for_each_child(graph_, id, [&](Edge, NodeId child) { live_.reach(child); });
    });
  }

  void shelve(const Removal& removal, LoadReport& report) {
    std::vector<NodeId> objects;
    std::vector<std::pair<NodeId, std::string>> held;
    bool has_changes = !state_.is_same(removal.now, removal.was) && !is_live(removal.now);
    list_objects(removal, objects, held, has_changes);
    if (!has_changes && held.empty()) return;
    std::ranges::sort(objects);
    const Datum entry = graph_.add_record(
        {{graph_.intern(key::holder), removal.holder == no_node ? Datum() : Datum::of_node(removal.holder)},
         {graph_.intern(key::place), removal.key.is(Kind::tag) ? Datum() : removal.key},
         {graph_.intern(key::value), removal.now},
         {graph_.intern(key::name), graph_.add_string(removal.path)},
         {graph_.intern(key::missed), removal.missed},
         {graph_.intern(key::origin), write_origin(graph_, state_.was, removal.was, objects)}});
    if (has_changes && removal.key != Tag::meta && removal.key != Tag::cell) {
      dormant.push_back(entry);
      if (!removal.path.empty() && !removal.was_shelved && !removal.now.is_nil())
        report.noted.push_back(
            removal.path + " is gone from the game; what play did to it is kept, and comes back if it does");
    }
    for (const auto& [id, name] : held) {
      labels.push_back(
          {Datum::of_node(id),
           graph_.add_record({{graph_.intern(key::name), graph_.add_string(name_in_state(name))},
                              {graph_.intern(key::home), removal.key.is(Kind::tag) ? Datum() : entry}})});
      if (!state_.was_stand_in[id]) names[id] = name;
    }
  }

  std::vector<Datum> dormant;
  std::vector<Field> labels;
  std::map<NodeId, std::string> names;

 private:
  bool is_live(Datum value) const { return value.is_node() && live_.has_reached(value.node()); }

  void list_objects(const Removal& removal, std::vector<NodeId>& objects,
                    std::vector<std::pair<NodeId, std::string>>& held, bool& has_changes) {
    struct Step {
      NodeId id;
      std::string path;
      bool is_inside_held;
    };
    std::vector<Step> queue;
    const auto meet = [&](Datum value, const auto& path, bool is_inside_held) {
      if (!value.is_node() || state_.was[value.node()] == no_node || partners_[value.node()] != no_node ||
          is_met_[value.node()] || state_.is_file_local[value.node()] || graph_.has(value.node(), Tag::host))
        return;
      is_met_.set(value.node(), true);
      queue.push_back({value.node(), path(), is_inside_held});
    };
    meet(
        removal.was, [&] { return removal.path; }, false);
    // NOLINTNEXTLINE(*-loop-convert): it grows meanwhile.
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const Step step = queue[next];
      const NodeId then = state_.was[step.id];
      objects.push_back(step.id);
      const bool is_held = live_.has_reached(step.id);
      has_changes = has_changes || (!is_held && state_.has_changed(step.id));
      if (is_held && !step.is_inside_held && is_content_[step.id]) held.emplace_back(step.id, step.path);
      constexpr std::size_t longest_path = 200;
      for_each_child(graph_, then, [&](Edge edge, NodeId child) {
        meet(
            Datum::of_node(child),
            [&] {
              return step.path.size() > longest_path ? step.path
                                                     : step.path + step_to_record(graph_, then, edge.slot);
            },
            step.is_inside_held || is_held);
      });
    }
  }

  SavedState& state_;
  Graph& graph_;
  const NodeLinks& partners_;
  const NodeMap<bool>& is_content_;
  Walk live_;
  NodeMap<bool> is_met_;
};

std::optional<Removal> put_back(SavedState& state, Datum entry) {
  Graph& graph = state.graph;
  const Datum holder = graph.get(entry, key::holder);
  Removal removal{holder.is_node() ? holder.node() : no_node,
                  graph.get(entry, key::place),
                  {},
                  graph.get(entry, key::value),
                  std::string(graph.text_or_empty(graph.get(entry, key::name))),
                  true};
  removal.missed = graph.get(entry, key::missed);
  const std::string label(graph.text_or_empty(removal.key));
  const bool has_room = holder.is_nil() ? root::is_local(label) && !state.roots.contains(label)
                                        : is_table(graph, holder) && state.was[holder.node()] != no_node &&
                                              graph.at(holder.node(), graph, removal.key).is_nil();
  if (!has_room) return std::nullopt;
  removal.was = recall(graph, state.was, graph.get(entry, key::origin)).value;
  if (holder.is_nil()) {
    const NodeId cell = graph.add_node();
    state.was.set(cell, graph.add_node());
    graph.define(cell, {}, std::array{Field{Tag::cell, removal.now}});
    graph.define(state.was[cell], {}, std::array{Field{Tag::cell, removal.was}});
    state.is_file_local.set(cell, true);
    state.roots.emplace(label, Datum::of_node(cell));
    return removal;
  }
  const auto key_in = [&](NodeId table) {
    return removal.key.is_nil() ? Datum::of_integer(std::ssize(graph.items(table)) + 1) : removal.key;
  };
  state.set_former_entries(removal.holder, std::array{Field{key_in(state.was[removal.holder]), removal.was}});
  state.set_entries(removal.holder, std::array{Field{key_in(removal.holder), removal.now}});
  return removal;
}

void remove_items(Graph& graph, NodeId list, const std::set<NodeId>& removed) {
  std::vector<Datum> items(graph.items(list).begin(), graph.items(list).end());
  std::erase_if(items, [&](Datum item) { return item.is_node() && removed.contains(item.node()); });
  graph.define(list, items, graph.fields(list));
}

std::string file_that_made(const SavedState& state, NodeId id) {
  if (state.maker_of(id) == 0) return "";
  const Graph& boot = state.baseline->graph();
  for (const Datum record : boot.values(state.baseline->root(root::modules))) {
    const Datum first = boot.get(record, key::first);
    if (first.is_node() && state.baseline->rank_of(first.node()) == state.maker_of(id))
      return std::string(boot.text_or_empty(boot.get(record, key::file)));
  }
  return "";
}

/// The one that has lost a record's id or key.
std::string file_that_had(const SourceChange& source, std::string_view name) {
  for (const auto& [path, file] : source.files()) {
    for (const FileSyntax::Role role : {FileSyntax::string, FileSyntax::field}) {
      if (std::ranges::count(file.gone, word_of(role, name)) != 0) return path;
    }
  }
  return "";
}

}  // namespace

void shelve(SavedState& state, const SourceChange& source, const NodeLinks& partners,
            const NodeMap<bool>& is_content, std::span<const Removal> removals, LoadReport& report) {
  if (removals.empty()) return;
  Graph& graph = state.graph;
  Shelver shelver(state, partners, is_content);
  for (const Removal& removal : removals) shelver.shelve(removal, report);
  const NodeId dormant = state.table_at_root(root::dormant);
  std::vector<Field> appended;
  for (const Datum entry : shelver.dormant)
    appended.push_back(
        {Datum::of_integer(std::ssize(graph.items(dormant)) + std::ssize(appended) + 1), entry});
  state.set_entries(dormant, appended);
  state.set_entries(state.table_at_root(root::stand_ins), shelver.labels);
  state.set_paths();
  PathFinder paths(graph);
  for (const auto& [id, name] : shelver.names) {
    const std::string path = paths.path_to(id);
    Problem problem{
        Code::record_gone,
        path,
        "",
        0,
        fmt::format("{} refers to {}, which the game's scripts no longer make", path, name_in_state(name)),
        "keep it in the game's scripts"};
    const Datum id_field = identity_of(graph, Datum::of_node(state.was[id])).value;
    const std::string own = id_field.is(Kind::string) ? std::string(graph.text(id_field))
                            : id_field.is_nil()       ? name.substr(name.rfind('.') + 1)
                                                      : spell(graph, id_field);
    problem.file = file_that_had(source, own);
    if (problem.file.empty()) problem.file = file_that_made(state, id);
    const LoadTerms& terms = state.functions.terms();
    if (!problem.file.empty() && !offer_file_rename(problem, terms, state.functions.catalog(), problem.file))
      offer_rename(problem, terms, problem.file + ":#" + own, problem.file + ":#NEW_ID");
    state.lost_records.emplace(id, std::move(problem));
  }
}

void label_foreseen(SavedState& state, const NodeLinks& partners, const NodeMap<bool>& is_content,
                    std::span<const Removal> removals) {
  Graph& graph = state.graph;
  std::vector<Field> labels;
  Walk walk(graph);
  for (const Removal& removal : removals) {
    const auto reach = [&](Datum value) {
      if (is_table(graph, value) && state.was[value.node()] != no_node && partners[value.node()] == no_node)
        walk.reach(value);
    };
    reach(removal.was);
    walk.visit_each([&](NodeId id) {
      std::ranges::for_each(graph.slots(state.was[id]), reach);
      if (is_content[id])
        labels.push_back(
            {Datum::of_node(id),
             graph.add_record({{graph.intern(key::name), graph.add_string(name_in_state(removal.path))}})});
    });
  }
  if (!labels.empty()) state.set_entries(state.table_at_root(root::stand_ins), labels);
}

std::set<std::string> track_absent_scripts(SavedState& state, const Roots& boot) {
  Graph& graph = state.graph;
  const NodeId dormant = state.table_at_root(root::dormant);
  std::vector<Datum> entries(graph.items(dormant).begin(), graph.items(dormant).end());
  std::set<std::string> returned;
  bool has_changed = std::erase_if(entries, [&](Datum entry) {
                       const std::string_view file = graph.text_or_empty(graph.get(entry, key::script));
                       return boot.contains(file) && (returned.emplace(file), true);
                     }) != 0;
  for (const auto& [label, value] : state.roots) {
    if (!root::is_environment(label) || boot.contains(label) || !state.record.value.is_nil()) continue;
    entries.push_back(graph.add_record({{graph.intern(key::script), graph.add_string(label)}}));
    has_changed = true;
  }
  if (!has_changed) return returned;
  state.detach(dormant);
  graph.define(dormant, entries, {});
  return returned;
}

std::vector<Datum> list_shelved(const SavedState& state) {
  std::set<NodeId> met;
  std::vector<Datum> entries;
  for (const std::string_view label : {root::dormant, root::stand_ins}) {
    for (const Field& field :
         state.graph.entries(state.root(label) == no_node ? Datum() : Datum::of_node(state.root(label)))) {
      const Datum entry = label == root::dormant ? field.value : state.graph.get(field.value, key::home);
      if (is_table(state.graph, entry) && met.insert(entry.node()).second) entries.push_back(entry);
    }
  }
  return entries;
}

void note_missed_migration(SavedState& state, std::string_view file) {
  Graph& graph = state.graph;
  for (const Field& entry : graph.entries(Datum::of_node(state.table_at_root(root::dormant)))) {
    if (!graph.get(entry.value, key::value).is_nil() && graph.get(entry.value, key::missed).is_nil())
      state.set_entries(entry.value.node(), std::array{Field{graph.intern(key::missed), graph.intern(file)}});
  }
}

std::vector<Removal> unshelve(SavedState& state) {
  Graph& graph = state.graph;
  const NodeId dormant = state.table_at_root(root::dormant);
  const NodeId labels = state.table_at_root(root::stand_ins);
  std::vector<Datum> left(graph.items(dormant).begin(), graph.items(dormant).end());
  std::vector<Removal> unshelved;
  std::map<NodeId, bool> is_back;
  const auto try_entry = [&](Datum entry) {
    if (!entry.is_node() || is_back[entry.node()]) return entry.is_node();
    std::optional<Removal> removal = put_back(state, entry);
    if (removal) unshelved.push_back(std::move(*removal));
    return is_back[entry.node()] = removal.has_value();
  };
  // The newest first, since an older one's home may be in it.
  for (auto entry = left.rbegin(); entry != left.rend(); ++entry) try_entry(*entry);
  std::vector<Field> cleared;
  for (const auto [stand_in, label] : graph.fields(labels)) {
    if (stand_in.is_node() && graph.get(label, key::home).is_nil() && graph.is_table(stand_in.node()) &&
        state.was[stand_in.node()] != no_node && !state.lost_records.contains(stand_in.node()))
      cleared.push_back({stand_in, {}});
    if (!stand_in.is_node() || !try_entry(graph.get(label, key::home))) continue;
    cleared.push_back({stand_in, {}});
    state.was_stand_in.set(stand_in.node(), true);
  }
  if (!cleared.empty()) state.set_entries(labels, cleared);
  if (unshelved.empty()) return unshelved;
  std::erase_if(left, try_entry);
  state.detach(dormant);
  graph.define(dormant, left, {});
  return unshelved;
}

void pair_homeless_stand_ins(SavedState& state, const Side& boot, Pairing& pairing) {
  Graph& graph = state.graph;
  std::unordered_multimap<std::uint64_t, NodeId> records;
  std::vector<Field> cleared;
  for (const auto [stand_in, label] : graph.fields(state.root(root::stand_ins))) {
    const Datum id = identity_of(graph, stand_in).value;
    if (!id.is(Kind::string) || !graph.get(label, key::home).is_nil() ||
        state.was[stand_in.node()] != no_node || state.lost_records.contains(stand_in.node()))
      continue;
    for (NodeId fresh = records.empty() ? 0 : boot.graph.size(); fresh < boot.graph.size(); ++fresh) {
      const Datum own =
          boot.contents(fresh) == no_node ? Datum() : identity_of(boot.graph, Datum::of_node(fresh)).value;
      if (own.is(Kind::string)) records.emplace(content_hash(boot.graph, own, 0), fresh);
    }
    const std::uint64_t hash = content_hash(graph, id, 0);
    if (records.count(hash) != 1) continue;
    state.was.set(stand_in.node(), graph.add_node());
    if (pairing.pair(stand_in.node(), records.find(hash)->second)) cleared.push_back({stand_in, {}});
  }
  if (!cleared.empty()) state.set_entries(state.root(root::stand_ins), cleared);
}

void take_out_homeless(SavedState& state, const Side& boot, const Pairing& pairing,
                       std::vector<Removal>& unshelved, LoadReport& report) {
  const auto has_home = [&](const Removal& removal) {
    if (removal.was.is_node() && pairing.partner(removal.was.node()) != no_node) return true;
    if (removal.holder == no_node) return boot.roots.contains(state.graph.text(removal.key));
    const NodeId partner = pairing.partner(removal.holder);
    return partner != no_node && !removal.key.is_nil() &&
           boot.graph.find_slot(partner, state.graph, removal.key);
  };
  for (const Removal& removal : unshelved) {
    if (!removal.missed.is_nil() && !removal.path.empty() && has_home(removal))
      report.not_arrived.push_back(
          fmt::format("{}: it is back as it was, since it was out of the game when {} ran", removal.path,
                      state.graph.text_or_empty(removal.missed)));
  }
  std::erase_if(unshelved, has_home);
  std::map<NodeId, std::set<NodeId>> items;
  std::map<NodeId, std::vector<Field>> entries;
  for (const Removal& removal : unshelved) {
    if (removal.holder == no_node) {
      state.roots.erase(std::string(state.graph.text(removal.key)));
    } else if (!removal.key.is_nil()) {
      entries[removal.holder].push_back({removal.key, {}});
    } else if (removal.now.is_node()) {
      items[removal.holder].insert(removal.now.node());
    }
  }
  for (const auto& [holder, cleared] : entries) {
    for (const NodeId table : {holder, state.was[holder]}) state.graph.set_entries(table, cleared);
  }
  for (const auto& [holder, removed] : items) {
    for (const NodeId table : {holder, state.was[holder]}) remove_items(state.graph, table, removed);
  }
}

}  // namespace moonstate::detail
