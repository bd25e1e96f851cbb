#include "document/old_loans.hpp"

#include <algorithm>
#include <unordered_map>

#include "graph/expect.hpp"
#include "graph/walk.hpp"
#include "json/runs.hpp"

namespace moonstate::detail {
namespace {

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
