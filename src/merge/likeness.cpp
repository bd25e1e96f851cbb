#include "merge/likeness.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/near_name.hpp"
#include "graph/content.hpp"
#include "graph/function_name.hpp"

namespace moonstate::detail {

Likeness::Likeness(const Side& old_side, const Side& new_side, const Evidence& evidence,
                   FunctionFinder* functions)
    : sides_{&old_side, &new_side}, evidence_(evidence), functions_(functions) {
  for (const Age age : {Age::old, Age::fresh}) {
    for (const auto& entry : sides_[age]->roots) is_file_local_[age].set(entry.second.node(), true);
  }
}

std::uint64_t Likeness::function_of(Age age, Datum value) {
  const Graph& graph = sides_[age]->graph;
  if (!is_closure(graph, value)) return 0;
  if (age == Age::fresh || functions_ == nullptr)
    return Hash()
        .add(file_of_function(graph.text_or_empty(graph.get(value, Tag::fn))))
        .add(graph.get(value, Tag::index).bits())
        .value();
  const FunctionCode* code = functions_->find(value.node()).code;
  return code == nullptr ? 0 : Hash().add(code->file).add(code->index).value();
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
std::uint64_t Likeness::hash(Age age, Datum value, std::size_t depth) {
  const Side& side = *sides_[age];
  const Graph& graph = side.graph;
  const Datum contents = side.contents(value);
  if (contents.is_nil() || graph.has(value.node(), Tag::name)) return content_hash(graph, value, 0);
  if (const std::uint64_t known = hashes_[age][depth][value.node()]; known != 0) return known;
  const NodeId id = contents.node();
  const bool is_function = graph.has(id, Tag::fn);
  std::uint64_t sum = function_of(age, value);
  for (std::size_t slot = 0; (depth != 0 || graph.is_table(id)) && slot < graph.slots(id).size(); ++slot) {
    const Datum key = graph.slot_key(id, slot);
    const Datum part = graph.slots(id)[slot];
    if ((is_function && (key.is(Kind::tag) || is_file_local_[age][part.node()])) ||
        evidence_.is_generated_id(age, key, part))
      continue;
    const std::uint64_t below = key == Tag::data                 ? content_hash(graph, part, 2)
                                : !part.is_node()                ? content_hash(graph, part, 0)
                                : depth == 0 || key == Tag::meta ? 0
                                                                 : hash(age, part, depth - 1);
    sum += Hash().add(content_hash(graph, key.is_node() ? Datum() : key, 0)).add(below).value();
  }
  hashes_[age][depth].set(value.node(), sum | 1);
  return sum | 1;
}

bool Likeness::have_other_functions(NodeId old, NodeId fresh) {
  const Graph& before = sides_[Age::old]->graph;
  const Graph& after = sides_[Age::fresh]->graph;
  const NodeId a = sides_[Age::old]->contents(old);
  bool has_any = false;
  for (std::size_t at = 0; before.is_table(a) && at < before.keys(a).size(); ++at) {
    const Datum ours = before.values(a)[at];
    const Datum theirs = is_closure(before, ours)
                             ? after.at(sides_[Age::fresh]->contents(fresh), before, before.keys(a)[at])
                             : Datum();
    if (!is_closure(after, theirs)) continue;
    if (function_of(Age::old, ours) == function_of(Age::fresh, theirs)) return false;
    has_any = true;
  }
  return has_any;
}

double Likeness::between(NodeId old, NodeId fresh) {
  if (hash(Age::old, Datum::of_node(old)) == hash(Age::fresh, Datum::of_node(fresh))) return 1;
  constexpr std::size_t most_slots = 256;
  const Graph& before = sides_[Age::old]->graph;
  const Graph& after = sides_[Age::fresh]->graph;
  const NodeId a = sides_[Age::old]->contents(old);
  const NodeId b = sides_[Age::fresh]->contents(fresh);
  if (!before.is_table(a)) return 0.5;
  const std::size_t count = std::min(before.slots(a).size(), most_slots);
  std::size_t points = 0;
  for (std::size_t slot = 0; slot < count; ++slot) {
    const Datum other = after.at(b, before, before.slot_key(a, slot));
    if (!other.is_nil())
      points += hash(Age::old, before.slots(a)[slot], 0) == hash(Age::fresh, other, 0) ? 2U : 1U;
  }
  // Never quite 1, which is for those that are the same all the way down.
  constexpr double nearly_the_same = 0.99;
  return std::min(nearly_the_same,
                  static_cast<double>(points) /
                      static_cast<double>(2 * std::max({count, std::min(after.slots(b).size(), most_slots),
                                                        std::size_t{1}})));
}

bool are_spelt_nearly_alike(std::string_view a, std::string_view b) {
  const auto plain = [](std::string_view name) {
    std::string letters = lower_case(name);
    std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
    return letters;
  };
  std::string x = plain(a);
  std::string y = plain(b);
  if (x == y) return true;
  if (x.size() > y.size()) std::swap(x, y);
  // A short name, a numbered one, or one with another letter is as likely another thing: "rat" and "bat".
  constexpr std::size_t shortest = 5;
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(x, y).in1 - x.begin());
  if (x.size() < shortest || at == 0 || at == x.size() ||
      (x + y).find_first_of("0123456789") != std::string::npos)
    return false;
  if (x.size() != y.size()) return x == y.erase(at, 1);
  if (at + 1 < x.size()) std::swap(x[at], x[at + 1]);
  return x == y;
}

}  // namespace moonstate::detail
