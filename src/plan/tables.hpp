#pragma once

#include "plan/resolution.hpp"

namespace moonstate::detail {

/// Decides which tables are made, and which are loaded into ones that the state has.
class TablePlanner {
 public:
  explicit TablePlanner(Resolution& resolution) : work_(resolution), document_(resolution.document) {}

  void plan(NodeId id);
  /// For a table that has its action.
  void reach_entries(NodeId id);
  /// Once every node has its action.
  void spare_those_that_are_right();

 private:
  bool is_as_partner(NodeId id);

  Resolution& work_;
  const Graph& document_;
  std::vector<NodeId> overwritten_;
  /// For a shape of the document, the last of the partners' that was found to have the same keys.
  NodeMap<ShapeId, ~ShapeId{0}> same_shapes_;
};

}  // namespace moonstate::detail
