// Many games make an object by copying a record of boot's, key by key. No line of theirs sets its fields up,
// so when a patch gives the record a field, a copy in the save would have a nil there.
#pragma once

#include "merge/difference.hpp"

namespace moonstate::detail {

/// A new field of a record, and one of play's tables that lacks it and may be a copy of that record.
struct CopiedField {
  /// With `sure`, a copy made today would have the very value that the original has. With `of_unknown_value`
  /// it would have some value. With `possible`, the table may be no copy at all.
  enum class Certainty : std::uint8_t { possible, of_unknown_value, sure };

  NodeId copy = no_node;
  NodeId original = no_node;
  std::string key;
  Certainty certainty = Certainty::possible;
};

/// Copies on which new code would fail, unless a migration gives them the field.
struct Lack {
  std::vector<NodeId> copies;
  std::string key;
  Problem problem;
};

std::vector<CopiedField> find_copied_fields(const MergeContext& context,
                                            std::span<const Difference> differences);
/// Once the originals have them.
std::vector<Lack> give_copied_fields(SavedState& state, const SourceChange& source,
                                     std::span<const CopiedField> fields, LoadReport& report);

}  // namespace moonstate::detail
