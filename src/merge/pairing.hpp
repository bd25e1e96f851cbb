// The merge's second step: which object of the new boot is which of the old one.
#pragma once

#include <map>
#include <queue>
#include <set>

#include "capture/origins.hpp"
#include "merge/likeness.hpp"

namespace moonstate::detail {

/// Goes from the roots down. A pairing is one to one.
class Pairing {
 public:
  using Age = Evidence::Age;

  /// `functions` and the new side's `origins` are null where both sides are of one program.
  Pairing(const Side& old_side, const Side& new_side, const Evidence& evidence, FunctionFinder* functions,
          const Origins* origins);

  /// Pairs two objects, unless either has a partner or they are of different kinds. What they hold follows in
  /// `run`.
  bool pair(NodeId old, NodeId fresh);
  /// Pairs two without a look at what they hold.
  void link(NodeId old, NodeId fresh);
  /// For a node of the new side that is an old object itself.
  void alias(NodeId old, NodeId fresh) { old_partners_.set(fresh, old); }
  void pair_roots();
  void run();

  NodeId partner(NodeId old) const { return partners_[old]; }
  NodeId old_partner(NodeId fresh) const { return old_partners_[fresh]; }
  NodeLinks take_partners() { return std::move(partners_); }
  /// The old ones of the pairs, parents first, less those that are only linked.
  const std::vector<NodeId>& paired() const { return paired_; }
  bool is_same(Datum was, Datum now) const;
  /// Whether an old object had exactly the keys of a new one, none of them objects.
  bool have_same_keys(NodeId old, NodeId fresh) const;
  /// Whether two objects have most keys in common.
  bool are_alike(NodeId old, NodeId fresh);
  /// Whether several slots held it when the old boot ended.
  bool is_shared(NodeId old) const { return references_[Age::old][old] > 1; }

 private:
  /// An object that several slots hold, and one that stands in some of those now.
  struct Doubt {
    int tier = 0;
    double likeness = 0;
    std::uint32_t votes = 0;
    NodeId old = no_node;
    NodeId fresh = no_node;
    std::pair<std::uint32_t, std::uint32_t> ages;

    bool operator<(const Doubt& other) const {
      return std::tie(tier, likeness, votes, other.ages) <
             std::tie(other.tier, other.likeness, other.votes, ages);
    }
  };
  using Values = std::vector<Datum>;
  static constexpr std::size_t none = SIZE_MAX;

  const Side& side(Age age) const { return age == Age::old ? old_ : new_; }
  bool is_open(Age age, Datum value) const;
  bool are_of_one_kind(NodeId old, NodeId fresh, bool has_written_key);
  bool have_other_ids(NodeId old, NodeId fresh) const;
  void offer(Datum was, Datum now, bool has_written_key, bool is_home = false);
  void weigh_votes();
  void settle(const Doubt& doubt);
  void descend(NodeId old);
  void pair_fields(NodeId old, NodeId fresh);
  void pair_object_keys(NodeId old);
  void pair_near_keys(std::span<const Field> gone, std::span<const Field> come);

  // In pairing_by_contents.cpp.
  void pair_items(NodeId old, NodeId fresh);
  /// For each old value the place of its match among the new ones, or `none`.
  std::vector<std::size_t> match_surely(const Values& before, const Values& after);
  void pair_by_likeness(const Values& before, const Values& after, bool keeps_order);
  void pair_unkeyed(const Values& before, const Values& after);
  void pair_leftovers();

  const Side& old_;
  const Side& new_;
  const Evidence& evidence_;
  FunctionFinder* functions_;
  const Origins* origins_;
  Likeness likeness_;
  NodeLinks partners_, old_partners_;
  std::vector<NodeId> paired_;
  std::size_t descended_ = 0;
  std::vector<NodeId> keyed_by_objects_;
  std::array<NodeMap<std::uint32_t>, 2> references_;
  /// Those under a written key that the other side lacks.
  std::array<NodeMap<bool>, 2> is_orphan_;
  std::map<std::pair<NodeId, NodeId>, std::uint32_t> votes_;
  /// The pairs that have had a vote since the last `weigh_votes`.
  std::set<std::pair<NodeId, NodeId>> voted_;
  std::priority_queue<Doubt> doubts_;
  /// For a shape of the old side, the last of the new side's that was found to have the same keys.
  mutable NodeMap<ShapeId, ~ShapeId{0}> same_shapes_;
};

}  // namespace moonstate::detail
