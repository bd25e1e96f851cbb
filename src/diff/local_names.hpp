#pragma once

#include <unordered_map>

#include "graph/graph.hpp"

namespace moonstate::detail {

/// The names of the registers of a document's frames, from its outline.
class LocalNames {
 public:
  explicit LocalNames(const Graph& graph);

  /// Whether a node is the `registers` of a frame whose locals are known.
  bool knows(NodeId registers) const { return locals_.contains(registers); }
  /// Empty for what is no local, is hidden by another of its name, or is the state of a loop.
  std::string_view of(NodeId registers, std::size_t slot) const;
  /// As `step_to`, but a local is `.<local gold>`.
  std::string step_to(NodeId id, std::size_t slot) const;

 private:
  const Graph& graph_;
  std::unordered_map<NodeId, std::span<const Datum>> locals_;
};

}  // namespace moonstate::detail
