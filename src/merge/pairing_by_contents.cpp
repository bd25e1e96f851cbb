// The part of Pairing for objects that no written key tells apart.
#include <algorithm>
#include <unordered_map>

#include "base/hash.hpp"
#include "base/longest_ascending.hpp"
#include "graph/content.hpp"
#include "merge/pairing.hpp"

namespace moonstate::detail {
namespace {

/// Places by their keys, on each side.
using Keyed = std::array<std::vector<std::pair<std::uint64_t, std::size_t>>, 2>;

/// Calls `visit(old place, new place)` for each key that is once on each side; and if it `takes_runs`, for
/// the places of any other in their order.
template <typename Visit>
void join_by_key(Keyed& keyed, bool takes_runs, Visit visit) {
  auto& [olds, news] = keyed;
  if (olds.empty() || news.empty()) return;
  for (auto& own : keyed) std::ranges::sort(own);
  for (auto a = olds.begin(), b = news.begin(); a != olds.end() && b != news.end();) {
    const std::uint64_t key = std::min(a->first, b->first);
    const auto is_other = [key](const auto& entry) { return entry.first != key; };
    const auto old_end = std::find_if(a, olds.end(), is_other);
    const auto new_end = std::find_if(b, news.end(), is_other);
    const bool counts = takes_runs || (old_end - a == 1 && new_end - b == 1);
    for (; counts && a != old_end && b != new_end; ++a, ++b) visit(a->second, b->second);
    a = old_end;
    b = new_end;
  }
}

}  // namespace

std::vector<std::size_t> Pairing::match_surely(const Values& before, const Values& after) {
  std::vector<std::size_t> matches(before.size(), none);
  std::vector<bool> is_taken(after.size());
  const auto match_by = [&](bool takes_runs, auto key_of) {
    Keyed keyed;
    for (std::size_t at = 0; at < before.size(); ++at) {
      if (const std::uint64_t key = matches[at] == none ? key_of(Age::old, before[at]) : 0; key != 0)
        keyed[Age::old].emplace_back(key, at);
    }
    for (std::size_t at = 0; !keyed[Age::old].empty() && at < after.size(); ++at) {
      if (const std::uint64_t key = is_taken[at] ? 0 : key_of(Age::fresh, after[at]); key != 0)
        keyed[Age::fresh].emplace_back(key, at);
    }
    join_by_key(keyed, takes_runs, [&](std::size_t a, std::size_t b) { is_taken[matches[a] = b] = true; });
  };
  match_by(true, [&](Age age, Datum value) -> std::uint64_t {
    const NodeId fresh = !value.is_node()  ? no_node
                         : age == Age::old ? partners_[value.node()]
                                           : value.node();
    return fresh == no_node ? 0 : fresh + std::uint64_t{1};
  });
  match_by(false, [&](Age age, Datum value) -> std::uint64_t {
    const Datum id = is_open(age, value) ? evidence_.written_id(age, value.node()) : Datum();
    return id.is_nil() ? 0 : content_hash(side(age).graph, id, 0);
  });

  match_by(true, [&](Age age, Datum value) -> std::uint64_t {
    return is_open(age, value) ? likeness_.hash(age, value) : 0;
  });
  match_by(false, [&](Age age, Datum value) -> std::uint64_t {
    return is_open(age, value) ? likeness_.function_of(age, value) : 0;
  });
  for (std::size_t at = 0; at < before.size(); ++at) {
    if (matches[at] == none) continue;
    const bool has_id =
        is_open(Age::old, before[at]) && !evidence_.written_id(Age::old, before[at].node()).is_nil();
    if (has_id && !have_other_ids(before[at].node(), after[matches[at]].node()))
      pair(before[at].node(), after[matches[at]].node());
    offer(before[at], after[matches[at]], false);
  }
  return matches;
}

/// Two pair where each is clearly the other's best match. In a list, their places decide among equals.
void Pairing::pair_by_likeness(const Values& before, const Values& after, bool keeps_order) {
  constexpr std::size_t most_tries = 4096;
  constexpr double least_likeness = 0.4;
  const bool has_same_places = keeps_order && before.size() == after.size();
  const bool tries_all = before.size() * after.size() <= most_tries;
  const auto score = [&](std::size_t a, std::size_t b) {
    if (!is_open(Age::old, before[a]) || !is_open(Age::fresh, after[b]) ||
        have_other_ids(before[a].node(), after[b].node()) ||
        !are_of_one_kind(before[a].node(), after[b].node(), false) ||
        likeness_.have_other_functions(before[a].node(), after[b].node()))
      return 0.0;
    constexpr double for_place = 0.001;
    return likeness_.between(before[a].node(), after[b].node()) + (has_same_places && a == b ? for_place : 0);
  };
  struct Best {
    double score = 0;
    std::size_t place = none;
    void consider(double other, std::size_t its_place) {
      if (other >= score) *this = {other, other == score ? none : its_place};
    }
  };
  std::vector<Best> of_old(before.size()), of_new(after.size());
  for (std::size_t a = 0; a < before.size() && (tries_all || has_same_places); ++a) {
    for (std::size_t b = tries_all ? 0 : a; b < (tries_all ? after.size() : a + 1); ++b) {
      const double own = score(a, b);
      of_old[a].consider(own, b);
      of_new[b].consider(own, a);
    }
  }
  for (std::size_t a = 0; a < before.size(); ++a) {
    const auto [own, b] = of_old[a];
    if (b != none && of_new[b].place == a && own >= least_likeness) offer(before[a], after[b], false);
  }
}

void Pairing::pair_items(NodeId old, NodeId fresh) {
  const auto has_objects = [](std::span<const Datum> items) {
    return std::ranges::any_of(items, &Datum::is_node);
  };
  if (!has_objects(old_.graph.items(old)) || !has_objects(new_.graph.items(fresh))) return;
  const Values before(old_.graph.items(old).begin(), old_.graph.items(old).end());
  const Values after(new_.graph.items(fresh).begin(), new_.graph.items(fresh).end());
  const std::vector<std::size_t> matches = match_surely(before, after);
  std::vector<bool> is_taken(after.size());
  std::vector<std::size_t> anchors;
  for (std::size_t at = 0; at < before.size(); ++at) {
    if (matches[at] != none) is_taken[matches[anchors.emplace_back(at)]] = true;
  }
  if (anchors.size() == before.size()) return;
  anchors = longest_ascending(anchors, [&](std::size_t at) { return matches[at]; });
  anchors.push_back(before.size());
  std::size_t a = 0, b = 0;
  for (const std::size_t anchor : anchors) {
    Values olds, news;
    for (; a < anchor; ++a) {
      if (matches[a] == none) olds.push_back(before[a]);
    }
    for (; b < (anchor == before.size() ? after.size() : matches[anchor]); ++b) {
      if (!is_taken[b]) news.push_back(after[b]);
    }
    pair_by_likeness(olds, news, true);
  }
}

void Pairing::pair_unkeyed(const Values& before, const Values& after) {
  if (before.empty() || after.empty()) return;
  // Those that are alike pair in the order in which they were made, which their keys do not show.
  std::array sorted = {before, after};
  for (const Age age : {Age::old, Age::fresh})
    std::ranges::stable_sort(sorted[age], {}, [&](Datum value) { return side(age).age_of(value.node()); });
  const std::vector<std::size_t> matches = match_surely(sorted[Age::old], sorted[Age::fresh]);
  Values olds;
  for (std::size_t at = 0; at < matches.size(); ++at) {
    if (matches[at] == none) olds.push_back(sorted[Age::old][at]);
    if (matches[at] != none) sorted[Age::fresh][matches[at]] = {};
  }
  std::erase(sorted[Age::fresh], Datum());
  pair_by_likeness(olds, sorted[Age::fresh], false);
}

/// What has moved is known by a function, by its id, or as a class is, by the functions that it holds.
void Pairing::pair_leftovers() {
  Keyed keyed;
  std::map<std::pair<NodeId, NodeId>, std::size_t> shared_methods;
  std::unordered_multimap<NodeId, NodeId> holders;
  for (const Age age : {Age::fresh, Age::old}) {
    const Graph& graph = side(age).graph;
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (references_[age][id] == 0 || !is_open(age, Datum::of_node(id))) continue;
      const Datum own_id = evidence_.written_id(age, id);
      const std::uint64_t key = own_id.is(Kind::string) ? content_hash(graph, own_id, 0)
                                                        : likeness_.function_of(age, Datum::of_node(id));
      if (key != 0) keyed[age].emplace_back(key, id);
      for (const Datum value :
           graph.is_table(id) ? graph.values(side(age).contents(id)) : std::span<const Datum>()) {
        if (!is_closure(graph, value)) continue;
        if (age == Age::fresh) holders.emplace(value.node(), id);
        if (age == Age::old && holders.count(partners_[value.node()]) == 1)
          ++shared_methods[{id, holders.find(partners_[value.node()])->second}];
      }
    }
  }
  std::vector<std::pair<NodeId, NodeId>> found;
  join_by_key(keyed, false, [&](std::size_t old, std::size_t fresh) { found.emplace_back(old, fresh); });
  std::ranges::sort(found);

  for (const auto& [old, fresh] : found) {
    if (are_alike(old, fresh)) pair(old, fresh);
  }
  for (const auto& [tables, count] : shared_methods) {
    const auto methods = std::ranges::count_if(old_.graph.values(old_.contents(tables.first)),
                                               [&](Datum value) { return is_closure(old_.graph, value); });
    if (2 * count > static_cast<std::size_t>(methods) && !have_other_ids(tables.first, tables.second))
      pair(tables.first, tables.second);
  }
}

}  // namespace moonstate::detail
