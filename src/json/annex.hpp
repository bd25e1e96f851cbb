#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "graph/graph.hpp"

namespace moonstate::detail {

/// A document inside a document, with ids and side fields of its own. It never changes, so it is encoded
/// once, however many saves hold it. Any thread may use it.
class Annex {
 public:
  explicit Annex(Graph graph) : graph_(std::move(graph)) {}

  const Graph& graph() const { return graph_; }

  struct Encoded {
    /// One zstd frame, or indented text.
    std::string bytes;
    std::size_t text_size = 0;
  };
  const Encoded& encoded(bool as_text, int nesting) const;

 private:
  Graph graph_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<bool, int>, Encoded> encoded_;
};

/// The members of a document that are lists of annexes.
using Annexes = std::map<std::string, std::vector<const Annex*>>;
using AnnexGraphs = std::map<std::string, std::vector<Graph>, std::less<>>;
inline constexpr std::array<std::string_view, 2> annex_members = {"baselines", "sources"};

}  // namespace moonstate::detail
