#pragma once

#include <span>

#include "graph/graph.hpp"

namespace moonstate::detail {

/// The literals in which the old and the new texts of late modules differ.
class TunedLiterals {
 public:
  /// `old` is the `literals` of a file's outline.
  void add_file(std::string_view old, std::span<const std::uint32_t> todays);

  /// A field of a module's table, or with no `record` a local. `record` is its table's `id`, `name` or key.
  struct Place {
    std::string_view record;
    std::string_view key;
  };
  /// Whether that value stands there in the old texts more often than in the new, or less often.
  bool has_gone(Place place, const Graph& graph, Datum value) const {
    return change_of(place, graph, value) < 0;
  }
  bool has_come(Place place, const Graph& graph, Datum value) const {
    return change_of(place, graph, value) > 0;
  }

 private:
  int change_of(Place place, const Graph& graph, Datum value) const;

  std::unordered_map<std::uint32_t, int> changes_;
};

}  // namespace moonstate::detail
