#pragma once

#include <set>
#include "upgrade/identity/item_list.hpp"

namespace moonstate::detail {

/// The record of `lib/items.lua:#sword`: of the tables that this file owns, the one with that `id` or `name`,
/// or else under that key. `no_node` unless one of them is nearest to its root.
NodeId find_record(const OldBoot& baseline, std::string_view label);

/// Follows the names of one document in today's baseline.
class NameReader {
 public:
  struct Found {
    NodeId node = no_node;
    /// Without a node: the object may be there, but cannot be told from others.
    bool is_ambiguous = false;
    /// Of the name's steps so far.
    std::uint64_t hash = 0;
    /// Without a node: the first step that led nowhere, if one did.
    Datum lost_step;
  };

  NameReader(const Graph& document, const OldBoot& baseline)
      : document_(document), baseline_(baseline), graph_(baseline.graph()), lists_(baseline) {}

  const Graph& document() const { return document_; }
  const OldBoot& baseline() const { return baseline_; }

  /// Unless `is_cell`, a name that leads to a cell gives the object in it.
  Found find(Datum name, bool is_cell = false);
  /// Has a name, and those that start with it, lead to another object or cell, or to none.
  void redirect(Datum name, bool is_cell, Found to);

  /// The files that boot requires twice, of whose first run the save names the locals.
  std::set<std::string, std::less<>> first_run_files;

 private:
  NodeId find_root(std::string_view label);
  Found walk(Datum name);
  Found follow(NodeId parent, Datum step);
  Found through_cell(Found at) const;

  const Graph& document_;
  const OldBoot& baseline_;
  const Graph& graph_;
  ItemLists lists_;
  std::map<std::string_view, NodeId> records_;
  std::unordered_map<NodeId, Found> found_;
  std::unordered_map<std::uint64_t, Found> redirects_;
  std::unordered_map<std::uint64_t, Found> cell_redirects_;
};

}  // namespace moonstate::detail
