#pragma once

#include "persist/comparison.hpp"

namespace moonstate::detail {

/// Values on their way from one state to another. What modules made goes by name.
struct Parcel {
  /// A module's table of data: the receiver uses its own if it has one, and else makes a copy.
  struct Namesake {
    NodeId node;
    Datum name;
    bool overwrites;
  };

  Graph graph;
  Datum shared;
  Datum data;
  Datum aliases;
  std::vector<Namesake> namesakes;
  /// The tables that go with their contents; the first `shared_tables` are those that `shared` reaches.
  std::vector<NodeId> tables;
  std::size_t shared_tables = 0;
  /// The roots of its names, and the files of its functions.
  std::set<std::string> roots;
  std::set<std::string> files;
};

/// `present` names what the sender's modules hold now, and its graph has both values. `since_boot` is of that
/// graph. A function of one of `private_files` is refused.
Parcel pack(const Baseline& present, const Comparison& since_boot, Datum shared, Datum data,
            const std::set<std::string, std::less<>>& private_files);

}  // namespace moonstate::detail
