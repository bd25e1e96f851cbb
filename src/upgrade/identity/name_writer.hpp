#pragma once

#include "upgrade/identity/item_list.hpp"

// The name of a boot object is a path that can be walked in another boot's graph; docs/format.md defines it.
// A cell and the table in it have one name.
namespace moonstate::detail {

/// Writes names into one document.
class NameWriter {
 public:
  /// A longer name starts with the name of its parent, so that the names of a chain share their steps.
  static constexpr std::uint32_t longest_flat_name = 24;

  explicit NameWriter(const Baseline& baseline)
      : baseline_(baseline), graph_(baseline.graph()), lists_(baseline) {}

  const Baseline& baseline() const { return baseline_; }

  Datum write(Graph& out, NodeId id);
  /// The flat name that ends with this edge, which need not be an owner's.
  Datum write_through(Graph& out, Edge last);
  /// The objects on the paths that `write` has taken, less those that a step tells by `id` or `name`.
  const std::set<NodeId>& passed() const { return passed_; }
  /// The roots of all the names that it has written.
  const std::set<NodeId>& roots() const { return roots_; }
  /// For people.
  std::string label(NodeId id) const;
  /// Whether a patch could leave the name without a sure meaning.
  bool has_item_step(NodeId id) const;

  /// What an object's name goes by: only string keys and upvalues; also a record's `id` or `name` that is a
  /// string; or also a place or a number, which a patch may shift.
  enum class Steps { keys, identities, places };
  Steps steps_to(NodeId id) const;

 private:
  Datum write_step(Graph& out, const Edge& edge);
  Datum write_flat(Graph& out, NodeId id, Datum last_step, bool notes_passing);

  const Baseline& baseline_;
  const Graph& graph_;
  ItemLists lists_;
  std::unordered_map<NodeId, Datum> long_names_;
  std::set<NodeId> passed_;
  std::set<NodeId> roots_;
};

}  // namespace moonstate::detail
