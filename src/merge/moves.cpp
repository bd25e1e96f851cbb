#include "merge/moves.hpp"

#include <algorithm>

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/record_id.hpp"

namespace moonstate::detail {
namespace {

using Stray = Strays::Stray;

bool can_move(const Graph& graph, Datum value) {
  return !value.is_node() || graph.is_table(value.node()) || graph.has(value.node(), Tag::type);
}

/// Adds the fields of the tables among them that the other side lacks too. Records are things of their own.
template <typename IsUnpaired>
void add_contents(const Side& side, std::vector<Stray>& strays, IsUnpaired is_unpaired) {
  NodeMap<bool> is_met;
  // NOLINTNEXTLINE(*-loop-convert): it grows meanwhile.
  for (std::size_t next = 0; next < strays.size(); ++next) {
    const Datum table = strays[next].value;
    const Datum contents = side.contents(table);
    if (!is_table(side.graph, contents) || !is_unpaired(table.node()) || is_met[table.node()] ||
        !side.graph.get(contents, identity_keys[0]).is_nil())
      continue;
    is_met.set(table.node(), true);
    for (const auto [key, value] : side.graph.fields(contents.node())) {
      // Metamethods have the same names everywhere.
      if (key.is(Kind::string) && !side.graph.text(key).starts_with("__"))
        strays.push_back({{table.node(), key, side.graph.text(key)}, value, {}, true});
    }
  }
  std::erase_if(strays, [&](const Stray& stray) { return !can_move(side.graph, stray.value); });
}

}  // namespace

bool have_one_type(const Graph& left, Datum a, const Graph& right, Datum b) {
  const auto type_of = [](Datum value) { return value.is(Kind::number) ? Kind::integer : value.kind(); };
  return a.is_nil() || b.is_nil() ||
         (type_of(a) == type_of(b) && is_table(left, a) == is_table(right, b) &&
          is_closure(left, a) == is_closure(right, b));
}

Strays Strays::find(const SavedState& state, const Side& boot, const Pairing& pairing,
                    const SourceChange& source) {
  const Graph& graph = state.graph;
  const NodeId globals = state.root(root::globals);
  const NodeId modules = state.root(root::modules);
  Strays strays;
  for (const NodeId id : pairing.paired()) {
    const NodeId then = state.was[id];
    const NodeId partner = pairing.partner(id);
    if (!graph.is_table(id) || !graph.is_table(then) || id == modules || pairing.have_same_keys(id, partner))
      continue;
    for (std::size_t i = 0; i < graph.keys(then).size(); ++i) {
      const Datum key = graph.keys(then)[i];
      if (!key.is(Kind::string) || boot.graph.find_slot(partner, graph, key)) continue;
      if (id != globals || !source.has(word_of(FileSyntax::global, graph.text(key))))
        strays.gone.push_back({{id, key, graph.text(key)}, graph.values(then)[i], {}});
    }
    for (std::size_t i = 0; i < boot.graph.keys(partner).size(); ++i) {
      const Datum key = boot.graph.keys(partner)[i];
      if (key.is(Kind::string) && !graph.find_slot(then, boot.graph, key) &&
          !graph.find_slot(id, boot.graph, key))
        strays.come.push_back({{partner, key, boot.graph.text(key)}, boot.graph.values(partner)[i], {}});
    }
  }
  // A global that only play assigns is known by the source alone.
  for (const auto [key, value] : graph.fields(globals)) {
    const Word word = word_of(FileSyntax::global, graph.text_or_empty(key));
    if (source.had(word) && !source.has(word) && !graph.find_slot(state.was[globals], graph, key))
      strays.gone.push_back({{globals, key, graph.text(key)}, {}, {}});
  }
  for (const auto& [label, cell] : state.roots) {
    if (!root::is_local(label) || boot.roots.contains(label) || state.was[cell.node()] == no_node) continue;
    const std::string_view name = root::name_of_local(label);
    strays.gone.push_back(
        {{cell.node(), Tag::cell, name}, inside_cell(graph, Datum::of_node(state.was[cell.node()])), label});
    const Word word = word_of(FileSyntax::global, name);
    if (!source.had(word) && source.has_gained(word) && !boot.graph.find_slot(pairing.partner(globals), name))
      strays.come.push_back({{pairing.partner(globals), {}, name}, {}, {}});
  }
  for (const auto& [label, cell] : boot.roots) {
    if (root::is_local(label) && !state.roots.contains(label))
      strays.come.push_back(
          {{cell.node(), Tag::cell, root::name_of_local(label)}, inside_cell(boot.graph, cell), label});
  }
  add_contents({graph, state.roots, &state.was}, strays.gone,
               [&](NodeId id) { return pairing.partner(id) == no_node; });
  add_contents(boot, strays.come, [&](NodeId id) { return pairing.old_partner(id) == no_node; });
  return strays;
}

void Strays::add_defaults(const SavedState& state, const Pairing& pairing, std::span<const Stray> added) {
  for (const Stray& stray : added) {
    const NodeId holder = pairing.old_partner(stray.holder);
    if (holder == no_node || stray.key.is_nil()) continue;
    const auto value_in = [&](NodeId id) {
      return stray.key == Tag::cell ? inside_cell(state.graph, Datum::of_node(id))
                                    : state.graph.get(Datum::of_node(id), stray.name);
    };
    const Datum now = value_in(holder);
    if (state.is_same(now, value_in(state.was[holder])) && !(now.is_node() && state.has_changed(now.node())))
      come.push_back(stray);
  }
}

std::vector<std::pair<Stray, Stray>> Strays::moves(const Graph& saved, const Graph& boot) const {
  std::map<std::string_view, std::array<std::vector<const Stray*>, 2>> by_name;
  for (const Stray& stray : gone) by_name[stray.name][0].push_back(&stray);
  for (const Stray& stray : come) by_name[stray.name][1].push_back(&stray);
  std::vector<std::pair<Stray, Stray>> found;
  for (auto& [name, places] : by_name) {
    // A table may have several names, as a module's has in each file that requires it.
    for (auto& own : places) {
      if (own.size() > 1 && own[0]->value.is_node() &&
          std::ranges::count(own, own[0]->value, &Stray::value) == std::ssize(own))
        own.erase(own.begin() + 1, own.end());
    }
    // A table that has gone and another that has come may well have a field's name in common.
    if (places[0].size() == 1 && places[1].size() == 1 && name != "_ENV" &&
        !(places[0][0]->is_inside_stray && places[1][0]->is_inside_stray) &&
        have_one_type(saved, places[0][0]->value, boot, places[1][0]->value))
      found.emplace_back(*places[0][0], *places[1][0]);
  }
  return found;
}

void pair_moved_tables(const SavedState& state, const Side& boot, const SourceChange& source,
                       Pairing& pairing) {
  const std::size_t count = pairing.paired().size();
  for (const auto& [from, to] : Strays::find(state, boot, pairing, source).moves(state.graph, boot.graph)) {
    if (from.value.is_node() && to.value.is_node()) pairing.pair(from.value.node(), to.value.node());
  }
  if (pairing.paired().size() != count) pairing.run();
}

void follow_moves(const MergeContext& context, const Strays& strays, std::vector<Difference>& differences) {
  const Graph& graph = context.state.graph;
  std::vector<Difference> moves;
  std::set<std::pair<NodeId, std::string_view>> sources;
  for (const auto& [from, to] : strays.moves(graph, context.boot.graph)) {
    Difference move{from, to, from.value, graph.at(from.holder, graph, from.key), to.value};
    move.has_moved = true;
    const bool is_same =
        context.pairing.is_same(move.was, move.fresh) || move.was.is_nil() || move.fresh.is_nil();
    const bool is_variable = context.ownership.is_variable(from.holder) || !to.label.empty() ||
                             to.holder == context.pairing.partner(context.state.root(root::globals));
    const bool is_spelled = context.evidence.is_spelled(from.name, move.was, move.fresh);
    if (!is_same && (move.was.is_node() || (!is_variable && !is_spelled))) continue;
    const Usage& usage = context.source.usage();
    if (!context.state.is_same(move.now, move.was)) {
      move.stay(Difference::Verdict::is_plays, is_same ? "" : "play has changed it");
    } else if (!is_same && (usage.is_played_with(to.label.empty() ? to.name : to.label) ||
                            !context.ownership.claim_on(from.holder, from.key).empty())) {
      move.stay(Difference::Verdict::is_plays, "a function assigns it, so it counts as play's");
    } else if (!is_same && !is_spelled && !context.evidence.is_steady(to.holder, to.key, to.name)) {
      move.stay(Difference::Verdict::is_generated);
    }
    sources.emplace(from.holder, from.name);
    moves.push_back(std::move(move));
  }
  std::erase_if(differences, [&](const Difference& each) {
    return !each.place.key.is_nil() && sources.contains({each.place.holder, each.place.name});
  });
  std::ranges::move(moves, std::back_inserter(differences));
}

}  // namespace moonstate::detail
