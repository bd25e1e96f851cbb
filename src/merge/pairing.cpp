#include "merge/pairing.hpp"

#include <algorithm>
#include <utility>

#include "graph/content.hpp"
#include "graph/walk.hpp"

namespace moonstate::detail {

Pairing::Pairing(const Side& old_side, const Side& new_side, const Evidence& evidence,
                 FunctionFinder* functions, const Origins* origins)
    : old_(old_side),
      new_(new_side),
      evidence_(evidence),
      functions_(functions),
      origins_(origins),
      likeness_(old_side, new_side, evidence, functions) {
  for (const Age age : {Age::old, Age::fresh}) {
    const Side& own = side(age);
    for (NodeId id = 0; id < own.graph.size(); ++id) {
      if (own.contents(id) == no_node) continue;
      for_each_child(own.graph, own.contents(id), [&](Edge, NodeId child) {
        if (child != id) references_[age].set(child, references_[age][child] + 1);
      });
    }
  }
}

bool Pairing::is_same(Datum was, Datum now) const {
  if (!was.is_node() || !now.is_node()) return same_scalar(old_.graph, was, new_.graph, now);
  if (old_partners_[now.node()] != no_node) return old_partners_[now.node()] == was.node();
  return std::ranges::any_of(std::array{Tag::name, Tag::host}, [&](Tag tag) {
    const Datum name = old_.graph.get(was, tag);
    return !name.is_nil() && same_scalar(old_.graph, name, new_.graph, new_.graph.get(now, tag));
  });
}

bool Pairing::have_same_keys(NodeId old, NodeId fresh) const {
  const NodeId then = old_.contents(old);
  const NodeId now = new_.contents(fresh);
  if (same_shapes_[old_.graph.shape(then)] == new_.graph.shape(now)) return true;
  const auto same = [&](Datum a, Datum b) { return same_scalar(old_.graph, a, new_.graph, b); };
  if (!std::ranges::equal(old_.graph.keys(then), new_.graph.keys(now), same)) return false;
  same_shapes_.set(old_.graph.shape(then), new_.graph.shape(now));
  return true;
}

bool Pairing::are_alike(NodeId old, NodeId fresh) {
  constexpr double least_likeness = 0.3;
  return is_open(Age::old, Datum::of_node(old)) && is_open(Age::fresh, Datum::of_node(fresh)) &&
         likeness_.between(old, fresh) >= least_likeness;
}

bool Pairing::is_open(Age age, Datum value) const {
  return !side(age).contents(value).is_nil() &&
         (age == Age::old ? partners_ : old_partners_)[value.node()] == no_node &&
         !side(age).graph.has(value.node(), Tag::name);
}

bool Pairing::are_of_one_kind(NodeId old, NodeId fresh, bool has_written_key) {
  const Graph& before = old_.graph;
  const Graph& after = new_.graph;
  const Datum a = Datum::of_node(old_.contents(old));
  const Datum b = Datum::of_node(new_.contents(fresh));
  if (is_closure(before, a) && is_closure(after, b)) {
    const FunctionCode* code = origins_ == nullptr ? nullptr : origins_->code_of(fresh);
    if (code != nullptr && functions_ != nullptr) return functions_->fits(old, *code, has_written_key);
    return likeness_.function_of(Age::old, Datum::of_node(old)) ==
           likeness_.function_of(Age::fresh, Datum::of_node(fresh));
  }
  const auto has_same = [&](Tag tag) {
    return same_scalar(before, before.get(a, tag), after, after.get(b, tag));
  };
  // An origin has only a mark for a function that play has let go of.
  if (before.has(a.node(), Tag::opaque) && old == a.node())
    return !after.is_table(b.node()) && !is_cell(after, b);
  return is_table(before, a) == is_table(after, b) && is_cell(before, a) == is_cell(after, b) &&
         is_closure(before, a) == is_closure(after, b) && has_same(Tag::type) && has_same(Tag::host);
}

void Pairing::link(NodeId old, NodeId fresh) {
  partners_.set(old, fresh);
  old_partners_.set(fresh, old);
}

bool Pairing::pair(NodeId old, NodeId fresh) {
  if (!is_open(Age::old, Datum::of_node(old)) || !is_open(Age::fresh, Datum::of_node(fresh)) ||
      !are_of_one_kind(old, fresh, false))
    return false;
  link(old, fresh);
  paired_.push_back(old);
  return true;
}

void Pairing::pair_roots() {
  for (const auto& [label, value] : old_.roots) {
    if (const auto own = new_.roots.find(label); own != new_.roots.end())
      pair(value.node(), own->second.node());
  }
}

bool Pairing::have_other_ids(NodeId old, NodeId fresh) const {
  const Datum a = evidence_.written_id(Age::old, old);
  const Datum b = evidence_.written_id(Age::fresh, fresh);
  if (a.is_nil() || b.is_nil() || same_scalar(old_.graph, a, new_.graph, b)) return false;
  return !a.is(Kind::string) || !b.is(Kind::string) ||
         !are_spelt_nearly_alike(old_.graph.text(a), new_.graph.text(b));
}

void Pairing::offer(Datum was, Datum now, bool has_written_key, bool is_home) {
  if (!is_open(Age::old, was) || !is_open(Age::fresh, now)) return;
  const NodeId old = was.node();
  const NodeId fresh = now.node();
  if (!are_of_one_kind(old, fresh, has_written_key)) return;
  const bool is_alone = references_[Age::old][old] <= 1 && references_[Age::fresh][fresh] <= 1;
  // Under a key of its own, a record's `name` is only one of its fields.
  const bool has_id = !old_.graph.get(old_.contents(was), "id").is_nil();
  if ((has_id || !has_written_key || !(is_alone || is_home)) && have_other_ids(old, fresh)) return;
  if (is_alone || !old_.graph.is_table(old_.contents(old))) return void(pair(old, fresh));
  // A shortcut that now leads elsewhere must not be taken for the object's home.
  ++votes_[{old, fresh}];
  voted_.emplace(old, fresh);
}

void Pairing::weigh_votes() {
  for (const auto& [old, fresh] : std::exchange(voted_, {})) {
    const std::uint32_t votes = votes_[{old, fresh}];
    const bool is_unanimous = votes >= std::max(references_[Age::old][old], references_[Age::fresh][fresh]);
    const double likeness = is_unanimous ? 1 : likeness_.between(old, fresh);
    doubts_.push({is_unanimous    ? 2
                  : likeness == 1 ? 1
                                  : 0,
                  likeness,
                  votes,
                  old,
                  fresh,
                  {old_.age_of(old), new_.age_of(fresh)}});
  }
}

void Pairing::settle(const Doubt& doubt) {
  const bool has_other_homes =
      doubt.votes < std::min(references_[Age::old][doubt.old], references_[Age::fresh][doubt.fresh]);
  const bool are_orphans = is_orphan_[Age::old][doubt.old] && is_orphan_[Age::fresh][doubt.fresh];
  constexpr double least_likeness = 0.25;
  if (doubt.tier == 2 ||
      (!(are_orphans && doubt.likeness < 1) && (!has_other_homes || doubt.likeness >= least_likeness)))
    pair(doubt.old, doubt.fresh);
}

void Pairing::pair_near_keys(std::span<const Field> gone, std::span<const Field> come) {
  constexpr std::size_t most_tries = 4096;
  for (const Field& was : gone.size() * come.size() > most_tries ? std::span<const Field>() : gone) {
    const auto is_near = [&](const Field& now) {
      return was.key.is(Kind::string) && now.key.is(Kind::string) &&
             are_spelt_nearly_alike(old_.graph.text(was.key), new_.graph.text(now.key));
    };
    if (std::ranges::count_if(come, is_near) == 1)
      offer(was.value, std::ranges::find_if(come, is_near)->value, true);
  }
}

void Pairing::pair_fields(NodeId old, NodeId fresh) {
  const Graph& before = old_.graph;
  const Graph& after = new_.graph;
  const NodeId a = old_.contents(old);
  const NodeId b = new_.contents(fresh);
  const bool is_table = before.is_table(a);
  const bool has_same_keys = have_same_keys(old, fresh);
  std::array<Values, 2> unkeyed;
  std::array<std::vector<Field>, 2> orphans;
  const auto sort_entry = [&](Age age, Field field, Datum other) {
    if (field.key.is_node() || field.key == Tag::data) return;
    if (is_table && !evidence_.is_written_key(age, field.key, fresh))
      return unkeyed[age].push_back(field.value);
    if (age == Age::old && !other.is_nil())
      return offer(field.value, other, true, evidence_.is_home(before.text_or_empty(field.key)));
    if (!other.is_nil() || !is_table) return;
    is_orphan_[age].set(field.value.node(), true);
    orphans[age].push_back(field);
  };
  for (std::size_t i = 0; i < before.keys(a).size(); ++i) {
    const Field field{before.keys(a)[i], before.values(a)[i]};
    if (field.value.is_node())
      sort_entry(Age::old, field, has_same_keys ? after.values(b)[i] : after.at(b, before, field.key));
  }
  for (std::size_t i = 0; i < after.keys(b).size(); ++i) {
    const Field field{after.keys(b)[i], after.values(b)[i]};
    if (field.value.is_node())
      sort_entry(Age::fresh, field, has_same_keys ? before.values(a)[i] : before.at(a, after, field.key));
  }
  pair_near_keys(orphans[Age::old], orphans[Age::fresh]);
  pair_unkeyed(unkeyed[Age::old], unkeyed[Age::fresh]);
  if (!before.keys(a).empty() && before.keys(a).back().is_node()) keyed_by_objects_.push_back(old);
}

/// Late, when most keys have been paired through other paths.
void Pairing::pair_object_keys(NodeId old) {
  const std::array entries = {old_.graph.fields(old_.contents(old)),
                              new_.graph.fields(new_.contents(partners_[old]))};
  std::array<Values, 2> keys;
  std::map<NodeId, Datum> values;
  for (const Age age : {Age::old, Age::fresh}) {
    for (const auto [key, value] : entries[age]) {
      if (is_open(age, key)) keys[age].push_back(key);
      if (key.is_node() && age == Age::fresh) values[key.node()] = value;
    }
  }
  pair_unkeyed(keys[Age::old], keys[Age::fresh]);
  for (const auto [key, value] : entries[Age::old]) {
    if (key.is_node() && values.contains(partners_[key.node()]))
      offer(value, values[partners_[key.node()]], true);
  }
}

void Pairing::descend(NodeId old) {
  pair_fields(old, partners_[old]);
  pair_items(old_.contents(old), new_.contents(partners_[old]));
}

void Pairing::run() {
  // Each round of leftovers costs as much as all that is left.
  constexpr int most_rounds = 3;
  for (int round = 0;;) {
    if (descended_ < paired_.size()) {
      descend(paired_[descended_++]);
    } else if (!doubts_.empty() || !voted_.empty()) {
      weigh_votes();
      const Doubt doubt = doubts_.top();
      doubts_.pop();
      settle(doubt);
    } else if (!keyed_by_objects_.empty()) {
      for (const NodeId old : std::exchange(keyed_by_objects_, {})) pair_object_keys(old);
    } else {
      if (round++ < most_rounds) pair_leftovers();
      if (descended_ == paired_.size()) return;
    }
  }
}

}  // namespace moonstate::detail
