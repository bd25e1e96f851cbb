#pragma once

#include "upgrade/baseline/baseline.hpp"

namespace moonstate::detail {

/// Compares the objects of a capture with what they were when boot ended.
class Comparison {
 public:
  /// What play did to a table. Keys in `cleared` are the baseline's.
  struct Changes {
    bool has_new_items = false;
    std::vector<Field> fields;
    std::vector<Datum> cleared;

    bool is_empty() const { return !has_new_items && fields.empty() && cleared.empty(); }
  };

  Comparison(const Graph& graph, const Origins& origins, const Baseline& baseline);

  /// `no_node` for an object of play.
  NodeId boot_of(NodeId id) const { return id - first_ < boots_.size() ? boots_[id - first_] : no_node; }
  bool is_same(Datum now, Datum then) const;
  /// These take an object that boot made.
  Changes changes_of(NodeId table) const;
  bool has_changed(NodeId id) const;

 private:
  bool has_same_keys(NodeId table) const;
  const Graph& graph_;
  const Graph& boot_;
  const std::set<NodeId>& opaque_;
  NodeId first_;
  std::vector<NodeId> boots_;
  /// For a shape of the capture, the last of boot's that was found to have the same scalar keys.
  mutable std::vector<ShapeId> same_shapes_;
};

}  // namespace moonstate::detail
