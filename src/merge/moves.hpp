// A value that vanishes, and appears under its name in exactly one other place, has moved.
#pragma once

#include "merge/difference.hpp"

namespace moonstate::detail {

/// The variables and fields that only one side has.
struct Strays {
  struct Stray : Place {
    Datum value;
    /// The label of a file-level local.
    std::string_view label;
    /// Whether its table has come or gone with it.
    bool is_inside_stray = false;
  };

  static Strays find(const SavedState& state, const Side& boot, const Pairing& pairing,
                     const SourceChange& source);

  /// Takes as new also what a merge before the migrations has added, wherever they have left that alone.
  void add_defaults(const SavedState& state, const Pairing& pairing, std::span<const Stray> added);

  /// Each that is gone, with the one place that has its name now.
  std::vector<std::pair<Stray, Stray>> moves(const Graph& saved, const Graph& boot) const;

  std::vector<Stray> gone;
  std::vector<Stray> come;
};

/// Pairs the tables that have moved, and what they hold.
void pair_moved_tables(const SavedState& state, const Side& boot, const SourceChange& source,
                       Pairing& pairing);

/// Puts one difference for each move in the place of those that would remove it.
void follow_moves(const MergeContext& context, const Strays& strays, std::vector<Difference>& differences);

/// Whether Lua's `type` would be the same. Nil is of every type.
bool have_one_type(const Graph& left, Datum a, const Graph& right, Datum b);

}  // namespace moonstate::detail
