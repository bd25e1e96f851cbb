#pragma once

#include <string>

#include "merge/ownership.hpp"

namespace moonstate::detail {

/// A variable, or a key of a table, on either side.
struct Place {
  NodeId holder = no_node;
  Datum key;
  std::string_view name;
};

/// One thing in which the new boot differs from the old one, and what is to become of it.
struct Difference {
  enum class Verdict : std::uint8_t { follows, is_plays, is_generated, is_tied };

  /// An item of a merged list, of the saved state or of the new boot.
  struct Item {
    Datum value;
    bool is_fresh = false;
  };

  bool follows() const { return verdict == Verdict::follows; }
  void stay(Verdict why, std::string its_reason = "") {
    verdict = why;
    reason = std::move(its_reason);
  }

  /// In the saved state. Its key is nil for a table's items, and for a key that only the new boot has.
  Place place;
  /// In the new boot; no holder where a file's local is gone.
  Place fresh_place;
  /// As the old boot left it, as it was saved, and as the new boot leaves it.
  Datum was, now, fresh;
  Verdict verdict = Verdict::follows;
  std::string reason;
  /// What a list becomes, and why that is not all of the new one.
  std::optional<std::vector<Item>> items;
  bool has_moved = false;
};

/// What the steps of one merge share. They change nothing until all has been decided.
struct MergeContext {
  /// Whether it is a closure whose function is gone, or a record that has such a one.
  bool has_lost_function(Datum old) const;
  bool has_new_function(Datum fresh) const;

  SavedState& state;
  const Side& boot;
  const Origins& origins;
  const SourceChange& source;
  const Evidence& evidence;
  const Pairing& pairing;
  const Ownership& ownership;
};

// Each of these is in the file of its name.

/// The entries in which paired objects differ, and the locals that are gone.
std::vector<Difference> find_differences(const MergeContext& context);
std::optional<Difference> merge_items(const MergeContext& context, NodeId table);
/// Has stay what is tied to a value that stays.
void keep_tied_values(const MergeContext& context, std::span<Difference> differences);

}  // namespace moonstate::detail
