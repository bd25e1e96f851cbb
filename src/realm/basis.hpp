#pragma once

#include <memory>
#include <mutex>

#include "capture/origins.hpp"
#include "document/document.hpp"
#include "document/saved_outline.hpp"

namespace moonstate::detail {

/// What all saves of one run have in common. Any thread may use it.
class Basis {
 public:
  Basis(std::shared_ptr<const Baseline> its_baseline, BootRecord its_record);

  /// For each node of a capture, the baseline's that it is, or `no_node`.
  std::vector<NodeId> find_boot_nodes(const Graph& graph, const Origins& origins) const;
  /// They are written again only when another file has run.
  std::shared_ptr<const Annex> sources(const RunFiles& run) const;

  const std::shared_ptr<const Baseline> baseline;
  const BootRecord record;
  /// Those of the baseline's functions.
  const std::set<std::string> files;

 private:
  mutable std::mutex mutex_;
  mutable RunFiles last_run_;
  mutable std::shared_ptr<const Annex> sources_;
};

}  // namespace moonstate::detail
