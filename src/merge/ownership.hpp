// The merge's third step: telling what is play's.
#pragma once

#include <unordered_map>

#include "capture/state_capture.hpp"
#include "merge/pairing.hpp"
#include "merge/saved_state.hpp"

namespace moonstate::detail {

/// It points into the state's graph, which must not change meanwhile.
class Ownership {
 public:
  Ownership(SavedState& state, const Pairing& pairing, const Usage& usage, const Graph& boot,
            const Pins& pins);

  /// Why an entry of a table or a cell is play's; empty if it is not.
  std::string_view claim_on(NodeId holder, Datum key) const;
  /// The same for a table's items; and for only their places.
  std::string_view claim_on_items(NodeId table) const;
  std::string_view claim_on_places(NodeId table) const;
  bool is_pinned(NodeId holder, Datum key) const;

  /// Whether play has changed an object, or one that only it holds.
  bool is_touched(Datum value) const { return value.is_node() && is_touched_[value.node()]; }
  /// Whether play has put an object somewhere.
  bool is_held(Datum value) const { return value.is_node() && is_held_[value.node()]; }
  /// Whether the globals, `game.shared` or the kept table own it, so that migrations are about it.
  bool is_of_globals(NodeId id) const { return is_of_globals_[id]; }
  bool is_variable(NodeId holder) const {
    return is_root_[holder] && (holder == globals_ || state_.is_file_local[holder]);
  }
  /// The label of a root; empty for any other.
  std::string_view label_of(NodeId id) const { return is_root_[id] ? labels_.at(id) : ""; }

  /// The variables and keys under which the old boot left an object. An item has those of its list.
  std::span<const std::string_view> names_of(NodeId id) const { return name_lists_[names_[id]]; }
  std::string_view name_of(NodeId holder, const Graph& graph, Datum key) const;

 private:
  void read_boot();
  void find_held();
  void find_loops();
  void pin(const Graph& boot, const Pins& pins);
  bool has_name_among(NodeId id, const Usage::Names& names) const;

  SavedState& state_;
  const Graph& graph_;
  const Pairing& pairing_;
  const Usage& usage_;
  const Pins& pins_;
  NodeId globals_;
  std::unordered_map<NodeId, std::string_view> labels_;
  NodeMap<bool> is_root_;
  /// Each list of names once, and the place of each object's among them.
  std::vector<std::vector<std::string_view>> name_lists_{1};
  NodeMap<std::uint32_t> names_;
  NodeMap<bool> is_touched_, is_in_play_, is_held_, is_of_globals_, is_pinned_, is_looped_;
  Usage::Names looped_;
  std::vector<NodeId> waiting_;
};

}  // namespace moonstate::detail
