#pragma once

#include "plan/resolution.hpp"

namespace moonstate::detail {

/// Decides which tables are loaded into ones that the state has, and what those lose.
class TablePlanner {
 public:
  explicit TablePlanner(Resolution& resolution) : work_(resolution), document_(resolution.document) {}

  /// Finds the partners of the policy's `merged` tables, and of those in them. It comes before any `plan`.
  void pair_owned_tables(const std::set<NodeId>& without_methods);
  /// What to report of the classes that are gone and that no object has.
  std::map<NodeId, Problem> take_lost_methods();
  NodeId partner_of(NodeId id) const { return pairs_[id]; }
  void plan(NodeId id);
  /// Once every node has its action: whether a table that is to be overwritten holds all that already.
  bool is_as_partner(NodeId id);
  /// For a table that has its action.
  void reach_entries(NodeId id);

 private:
  struct Note {
    Datum cleared;
    Datum replaced;
    bool lost_metatable = false;
  };

  void pair(Datum saved, NodeId boot);
  void read_notes();
  void spread_pairs();
  Problem problem_of_class(NodeId id, NodeId where, std::string_view words);
  void plan_merge(NodeId id, NodeId boot);
  void plan_changes(NodeId id, NodeId boot);
  void check_metatable(NodeId id, Datum metatable);

  Resolution& work_;
  const Graph& document_;
  NodeMap<NodeId, no_node> pairs_;
  NodeMap<bool> is_taken_;
  /// For a shape of the document, the last of the baseline that was found to have the same keys.
  NodeMap<ShapeId, Graph::list_shape> same_shapes_;
  std::vector<NodeId> unspread_;
  std::unordered_map<NodeId, Note> notes_by_saved_;
  std::unordered_map<NodeId, Note> notes_by_boot_;
  /// Tables whose methods are gone, with their notes.
  std::map<NodeId, Datum> lost_classes_;
};

}  // namespace moonstate::detail
