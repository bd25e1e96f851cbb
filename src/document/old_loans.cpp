#include "document/old_loans.hpp"

#include <unordered_map>

#include "graph/expect.hpp"
#include "graph/walk.hpp"
#include "json/runs.hpp"

namespace moonstate::detail {
namespace {

/// A small save is left as it is, for people and for jq.
constexpr std::size_t least_folded_tables = 256;
/// Each may double the document, so a forged file must not have many.
constexpr std::size_t most_folded_loans = 16;

bool is_plain_table(const Graph& graph, Datum value) {
  if (!value.is_node()) return false;
  const auto keys = graph.keys(value.node());
  return keys.empty() || ((!keys[0].is(Kind::tag) || keys[0] == Tag::meta) && !keys.back().is_node());
}

/// The tables that a state's `shared` leads to through tables, breadth first.
std::vector<NodeId> list_shared_tables(const Graph& graph, Datum state) {
  std::vector<NodeId> tables;
  Walk walk(graph);
  walk.reach(expect_table(graph, graph.get(state, "shared"), "`shared`"));
  walk.visit_each([&](NodeId id) {
    tables.push_back(id);
    for (const Datum value : graph.slots(id)) {
      if (is_plain_table(graph, value)) walk.reach(value);
    }
  });
  return tables;
}

Datum change_of(const Graph& graph, Datum state, std::string_view root) {
  return graph.get(graph.get(state, Tag::changes), root);
}

void keep_only_name(Graph& graph, Datum change) {
  const Field name{Tag::boot, graph.get(change, Tag::boot)};
  graph.define(change.node(), {}, {&name, 1});
}

class LoanFolder {
 public:
  LoanFolder(Graph& graph, Datum below, Datum above)
      : graph_(graph),
        below_(below),
        above_(above),
        lent_(change_of(graph, below, "(lent)")),
        borrowed_(change_of(graph, above, "(borrowed)")) {}

  void run() {
    if (!read_places()) return;
    const std::vector<NodeId> copies = list_shared_tables(graph_, above_);
    for (const NodeId copy : copies) {
      if (places_[copy] != 0 && is_alike(original(places_[copy]), copy))
        is_alike_[original(places_[copy])] = true;
    }
    keep_only_name(graph_, lent_);
    const std::vector<Field> entries = graph_.fields(borrowed_.node());
    keep_only_name(graph_, borrowed_);
    const std::vector<bool> is_needed = find_needed();
    const auto vanishes = [&](NodeId id) {
      return is_alike_[id] && !is_needed[id] && graph_.birth(id).era == 0;
    };

    std::string places;
    std::string ranks;
    RunWriter place_steps(places);
    RunWriter rank_gaps(ranks);
    std::int64_t previous = 0;
    for (const NodeId copy : copies) {
      const std::int64_t place = std::exchange(places_[copy], 0);
      place_steps.add(place == 0 ? 0 : place - std::exchange(previous, place));
      if (place != 0 && vanishes(original(place)))
        rank_gaps.add(std::int64_t{graph_.birth(copy).rank} - graph_.birth(original(place)).rank);
    }
    place_steps.flush();
    rank_gaps.flush();

    std::vector<Datum> stubs;
    std::vector<Datum> whole;
    std::vector<Datum> others;
    for (std::int64_t place = 1; place <= std::ssize(originals_); ++place) {
      const NodeId id = original(place);
      if (vanishes(id)) continue;
      std::vector<Datum>& list = is_alike_[id] ? stubs : whole;
      list.insert(list.end(), {Datum::of_integer(place), Datum::of_node(id)});
      if (is_alike_[id]) graph_.define(id, {}, {});
    }
    for (const auto [copy, place] : entries) {
      if (copy.is_node() && places_[copy.node()] != 0) others.insert(others.end(), {place, copy});
    }
    const auto field = [&](std::string_view key, Datum value) { return Field{graph_.intern(key), value}; };
    std::vector<Field> state = graph_.fields(below_.node());
    state.push_back(field(
        "loan",
        graph_.add_record({field("count", Datum::of_integer(std::ssize(originals_))),
                           field("places", graph_.add_string(places + "/" + ranks)),
                           field("stubs", graph_.add_list(stubs)), field("whole", graph_.add_list(whole)),
                           field("others", graph_.add_list(others)),
                           field("twins", graph_.add_list(twin_list_))})));
    graph_.define(below_.node(), {}, state);
  }

 private:
  NodeId original(std::int64_t place) const { return originals_[static_cast<std::size_t>(place - 1)].node(); }

  /// False unless the two lists are large, and just as a push leaves them.
  bool read_places() {
    if (!lent_.is_node() || !borrowed_.is_node() || graph_.items(lent_.node()).size() < least_folded_tables ||
        graph_.keys(lent_.node()).size() != 2)
      return false;
    originals_.assign(graph_.items(lent_.node()).begin(), graph_.items(lent_.node()).end());
    places_.resize(graph_.size());
    is_alike_.resize(graph_.size());
    std::vector<bool> is_taken(originals_.size() + 1);
    for (const auto [copy, place] : graph_.fields(borrowed_.node())) {
      if (copy == Tag::boot) continue;
      if (!copy.is_node() || !place.is(Kind::integer) || place.bits() - 1 >= originals_.size() ||
          is_taken[place.bits()] || graph_.birth(copy.node()).rank == 0)
        return false;
      is_taken[place.bits()] = true;
      places_[copy.node()] = static_cast<std::uint32_t>(place.bits());
    }
    return std::ranges::all_of(originals_, &Datum::is_node);
  }

  /// What is no copy of a lent table, such as a class, must always stand for the same thing below.
  bool is_counterpart(Datum ours, Datum theirs) {
    if (!ours.is_node() || !theirs.is_node()) return same_scalar(graph_, ours, graph_, theirs);
    if (places_[theirs.node()] != 0) return original(places_[theirs.node()]) == ours.node();
    const auto [twin, is_new] = twins_.try_emplace(theirs.node(), ours.node());
    if (is_new) twin_list_.insert(twin_list_.end(), {theirs, ours});
    return twin->second == ours.node();
  }

  bool is_alike(NodeId id, NodeId copy) {
    const auto keys = graph_.keys(id);
    if (!is_plain_table(graph_, Datum::of_node(id)) || graph_.slots(id).size() != graph_.slots(copy).size() ||
        !same_layout(graph_, id, graph_, copy))
      return false;
    if (graph_.shape(id) != graph_.shape(copy) && same_shapes_[graph_.shape(id)] != graph_.shape(copy) + 1) {
      const auto is_same_key = [&](Datum ours, Datum theirs) {
        return same_scalar(graph_, ours, graph_, theirs);
      };
      if (keys.empty() || !std::ranges::equal(keys, graph_.keys(copy), is_same_key)) return false;
      same_shapes_[graph_.shape(id)] = graph_.shape(copy) + 1;
    }
    return std::ranges::equal(graph_.slots(id), graph_.slots(copy),
                              [&](Datum ours, Datum theirs) { return is_counterpart(ours, theirs); });
  }

  /// The tables to which something that stays refers.
  std::vector<bool> find_needed() const {
    std::vector<bool> is_needed(is_alike_.size());
    Walk walk(graph_);
    const auto reach = [&](NodeId id) {
      if (is_alike_[id]) {
        is_needed[id] = true;
      } else {
        walk.reach(id);
      }
    };
    reach(below_.node());
    for (std::size_t at = 1; at < twin_list_.size(); at += 2) reach(twin_list_[at].node());
    for (const Datum table : originals_) {
      if (!is_alike_[table.node()]) reach(table.node());
    }
    for (const Datum state : graph_.items(graph_.get(graph_.root, "states").node())) {
      if (const Datum loan = graph_.get(state, "loan"); loan.is_node()) reach(loan.node());
    }
    walk.visit_each(
        [&](NodeId id) { for_each_child(graph_, id, [&](Edge, NodeId child) { reach(child); }); });
    return is_needed;
  }

  Graph& graph_;
  Datum below_, above_, lent_, borrowed_;
  std::vector<Datum> originals_;
  /// By node: a copy's place among the originals, from 1.
  std::vector<std::uint32_t> places_;
  std::vector<bool> is_alike_;
  std::unordered_map<ShapeId, ShapeId> same_shapes_;
  std::unordered_map<NodeId, NodeId> twins_;
  std::vector<Datum> twin_list_;
};

class LoanUnfolder {
 public:
  LoanUnfolder(Graph& graph, Datum below, Datum above)
      : graph_(graph),
        below_(below),
        above_(above),
        loan_(graph.get(below, "loan")),
        counterparts_(graph.size(), no_node) {}

  void run() {
    const auto count =
        static_cast<std::uint64_t>(expect_integer(graph_.get(loan_, "count"), "a loan's `count`"));
    if (count > graph_.size()) fail_for_loan();
    originals_.resize(count);
    std::vector<bool> is_whole(count);
    for_each_pair("stubs", [&](Datum place, Datum table) { originals_[index_of(place)] = table; });
    for_each_pair("whole", [&](Datum place, Datum table) {
      originals_[index_of(place)] = table;
      is_whole[index_of(place)] = true;
    });
    for_each_pair("twins",
                  [&](Datum theirs, Datum ours) { counterparts_[expect_node(theirs)] = ours.node(); });
    const std::size_t shared_count = read_places();
    for_each_pair("others", [&](Datum place, Datum copy) { entries_.push_back({copy, place}); });
    for (const auto [copy, place] : entries_)
      counterparts_[copy.node()] = expect_node(originals_[index_of(place)]);
    for (const auto [copy, place] : std::span(entries_).first(shared_count)) {
      if (!is_whole[index_of(place)]) fill(counterparts_[copy.node()], copy.node());
    }
    restore_lists();
  }

 private:
  [[noreturn]] static void fail_for_loan() { fail_invalid("a `loan` is garbled"); }

  static NodeId expect_node(Datum value) {
    if (!value.is_node()) fail_for_loan();
    return value.node();
  }

  std::size_t index_of(Datum place) const {
    if (!place.is(Kind::integer) || place.bits() - 1 >= originals_.size()) fail_for_loan();
    return static_cast<std::size_t>(place.bits() - 1);
  }

  template <typename Visit>
  void for_each_pair(std::string_view key, Visit visit) const {
    const auto list = expect_list(graph_, graph_.get(loan_, key), "a part of a `loan`");
    for (std::size_t at = 1; at < list.size(); at += 2)
      visit(list[at - 1], Datum::of_node(expect_node(list[at])));
  }

  /// Returns how many copies have a place.
  std::size_t read_places() {
    std::string_view text = expect_text(graph_, graph_.get(loan_, "places"), "a loan's `places`");
    RunReader place_steps(take_part(text));
    RunReader rank_gaps(text);
    std::vector<bool> is_taken(originals_.size());
    std::uint64_t place = 0;
    for (const NodeId copy : list_shared_tables(graph_, above_)) {
      const std::optional<std::int64_t> step = place_steps.next();
      if (!step) fail_invalid("tables were added to a `shared` that a `loan` counts along");
      if (*step == 0) continue;
      const Datum own =
          Datum::of_integer(static_cast<std::int64_t>(place += static_cast<std::uint64_t>(*step)));
      if (is_taken[index_of(own)]) fail_for_loan();
      is_taken[index_of(own)] = true;
      entries_.push_back({Datum::of_node(copy), own});
      Datum& original = originals_[index_of(own)];
      if (original.is_node()) continue;
      original = Datum::of_node(graph_.add_node());
      graph_.births.resize(graph_.size());
      graph_.births.back().rank =
          graph_.birth(copy).rank - static_cast<std::uint32_t>(rank_gaps.next().value_or(0));
    }
    if (place_steps.next()) fail_invalid("tables were removed from a `shared` that a `loan` counts along");
    return entries_.size();
  }

  void fill(NodeId id, NodeId copy) {
    slots_.assign(graph_.slots(copy).begin(), graph_.slots(copy).end());
    for (Datum& value : slots_) {
      if (!value.is_node()) continue;
      if (value.node() >= counterparts_.size() || counterparts_[value.node()] == no_node) fail_for_loan();
      value = Datum::of_node(counterparts_[value.node()]);
    }
    graph_.define_shaped(id, graph_.shape(copy), slots_);
    if (graph_.layout(copy) != nullptr) graph_.set_layout(id, *graph_.layout(copy));
  }

  void restore_lists() {
    const Datum lent = change_of(graph_, below_, "(lent)");
    const Datum borrowed = change_of(graph_, above_, "(borrowed)");
    if (!lent.is_node() || !borrowed.is_node() || !std::ranges::all_of(originals_, &Datum::is_node))
      fail_for_loan();
    const std::array<Field, 2> tags = {
        {{Tag::boot, graph_.get(lent, Tag::boot)}, {Tag::length, Datum::of_integer(std::ssize(originals_))}}};
    graph_.define(lent.node(), originals_, tags);
    std::ranges::stable_sort(entries_, {},
                             [&](const Field& entry) { return graph_.birth(entry.key.node()).rank; });
    entries_.push_back({Tag::boot, graph_.get(borrowed, Tag::boot)});
    graph_.define(borrowed.node(), {}, entries_);
    std::vector<Field> state = graph_.fields(below_.node());
    std::erase_if(state, [&](const Field& field) {
      return field.key.is(Kind::string) && graph_.text(field.key) == "loan";
    });
    graph_.define(below_.node(), {}, state);
  }

  Graph& graph_;
  Datum below_, above_, loan_;
  std::vector<Datum> originals_;
  /// By a node of the state above.
  std::vector<NodeId> counterparts_;
  /// Each copy, with its place.
  std::vector<Field> entries_;
  std::vector<Datum> slots_;
};

std::vector<Datum> list_states(const Graph& document) {
  const Datum states = document.get(document.root, "states");
  return states.is_node()
             ? std::vector(document.items(states.node()).begin(), document.items(states.node()).end())
             : std::vector<Datum>();
}

}  // namespace

void fold_loans(Graph& document) {
  const std::vector<Datum> states = list_states(document);
  for (std::size_t i = 1; i < std::min(states.size(), most_folded_loans + 1); ++i)
    LoanFolder(document, states[i - 1], states[i]).run();
}

bool has_folded_loans(const Graph& document) {
  return std::ranges::any_of(list_states(document),
                             [&](Datum state) { return !document.get(state, "loan").is_nil(); });
}

void unfold_loans(Graph& document) {
  const std::vector<Datum> states = list_states(document);
  for (std::size_t i = states.size(); i-- > 0;) {
    if (document.get(states[i], "loan").is_nil()) continue;
    if (i + 1 == states.size() || i >= most_folded_loans)
      fail_invalid("a state has a `loan` that it cannot have");
    LoanUnfolder(document, states[i], states[i + 1]).run();
  }
}

}  // namespace moonstate::detail
