#pragma once

#include <map>

#include "diff/local_names.hpp"
#include "document/sections.hpp"
#include "graph/path.hpp"

namespace moonstate::detail {

/// Paths that share their beginnings. A step is spelt only when a path is asked for.
class PathTree {
 public:
  using Id = std::uint32_t;
  static constexpr Id none = ~Id{0};

  /// Unless `names_locals`, a frame's registers go by their numbers.
  explicit PathTree(bool names_locals = true) : names_locals_(names_locals) {}

  const LocalNames& locals_of(const Graph& graph) const {
    return locals_.try_emplace(&graph, graph).first->second;
  }
  Id start(std::span<const std::string> steps);
  Id extend(Id from, const Graph& graph, NodeId node, std::size_t slot, bool to_key = false);
  int depth(Id path_id) const { return paths_[path_id].depth; }
  std::string last_step(Id path_id) const;
  /// A very long path loses its middle, so this takes bounded time.
  std::string spell(Id path_id) const;

 private:
  struct Link {
    const Graph* graph;
    NodeId node;
    std::uint32_t slot;
    Id parent;
    /// The last step of the head that a shortened path keeps.
    Id head;
    std::uint32_t depth : 31;
    std::uint32_t to_key : 1;
  };

  bool names_locals_;
  mutable std::map<const Graph*, LocalNames> locals_;
  std::vector<Link> paths_;
  std::vector<std::string> starts_;
};

/// How each node of a graph is referred to.
struct Sharing {
  explicit Sharing(const Graph& graph);

  std::vector<bool> is_shared;
  std::vector<bool> is_item;
};

/// The sections at and below a typed path; or the one value that it leads to. Fails if there is none.
std::vector<Section> select(const Graph& graph, std::string_view path);

}  // namespace moonstate::detail
