#pragma once

#include "graph/module_spans.hpp"
#include "graph/walk.hpp"
#include "json/annex.hpp"

namespace moonstate::detail {

/// All that one boot left, as data. Each of its objects is known by its rank in the order of creation,
/// from 1. Any thread may use it.
class Baseline : public Annex {
 public:
  /// From a capture whose births are set. It adds the root of the document.
  static std::shared_ptr<const Baseline> of_capture(Graph graph, const Roots& roots);
  /// Fails for one that is invalid.
  static std::shared_ptr<const Baseline> of_document(Graph graph);

  explicit Baseline(Graph graph);

  const Roots& roots() const { return roots_; }
  /// `no_node` if there is none.
  NodeId root(std::string_view label) const;
  std::uint32_t rank_of(NodeId id) const { return graph().birth(id).rank; }
  /// `no_node` for a rank that it does not have.
  NodeId node_of(std::uint64_t rank) const { return rank < by_rank_.size() ? by_rank_[rank] : no_node; }
  std::uint32_t last_rank() const { return static_cast<std::uint32_t>(by_rank_.size() - 1); }

  /// The first rank of the module whose top level made an object; 0 if none did.
  std::uint64_t maker_of(NodeId id) const { return maker_of_rank(rank_of(id)); }
  std::uint64_t maker_of_rank(std::uint64_t rank) const { return spans_.maker_of(rank); }

  /// The tables that the globals, `game.shared` and the kept table own. A save has them whole, where people
  /// and their tools look for them.
  struct Owned {
    /// By node: the one slot through which it is owned. Its parent is `no_node` for those roots.
    std::vector<std::optional<Edge>> homes;
    /// Whether several slots of the baseline hold it.
    std::vector<bool> is_shared;
  };
  const Owned& owned() const;

 private:
  Roots roots_;
  std::vector<NodeId> by_rank_ = {no_node};
  ModuleSpans spans_;
  mutable std::once_flag has_owned_;
  mutable Owned owned_;
};

}  // namespace moonstate::detail
