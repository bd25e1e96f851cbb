#pragma once

#include "upgrade/baseline/baseline.hpp"

namespace moonstate::detail {

/// The document of values on their way from one state to another. What modules made goes by name: the one
/// that it had after boot, since play may have moved it on either side; or, if it is younger, by where it is
/// now.
struct Transfer {
  /// A module's table of data: the receiver uses its own if it has one, and else makes a copy.
  struct Record {
    NodeId node;
    Datum name;
    bool overwrites;
  };

  Graph graph;
  Datum shared;
  Datum data;
  /// A table from each stand-in that it holds to its papers, or nil.
  Datum stand_ins;
  Datum aliases;
  Datum boot_aliases;
  /// The names that are of boot, and whether each is of a cell.
  std::vector<std::pair<Datum, bool>> boot_names;
  std::vector<Record> records;
  /// The tables that go with their contents; the first `shared_tables` are those that `shared` reaches.
  std::vector<NodeId> tables;
  std::size_t shared_tables = 0;
  /// The roots of its names, and the files of its functions.
  std::set<std::string> roots;
  std::set<std::string> files;
  /// The objects that go without their contents, so that the receiver must run what made them.
  std::vector<NodeId> needed;
};

/// `present` names what the sender's modules hold now, and its graph has both values. A function of one of
/// `private_files` is refused.
Transfer name_transfer(const Baseline& present, const Baseline& boot, Datum shared, Datum data,
                       Datum stand_ins, const std::set<std::string, std::less<>>& private_files);

}  // namespace moonstate::detail
