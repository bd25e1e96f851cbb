#pragma once

#include "document/sections.hpp"
#include "merge/moves.hpp"

namespace moonstate::detail {

/// Where play's value would be of no use to the new code: it has changed its type, or seems to have been
/// renamed. `removed` are the names that a migration says are gone for good.
std::vector<Problem> find_refusals(const MergeContext& context, const Strays& strays,
                                   std::span<const Difference> differences,
                                   const std::set<std::string, std::less<>>& removed, PathFinder& paths);

/// For people. Empty where the game cannot reach it.
std::string path_of(const MergeContext& context, const Difference& difference, PathFinder& paths);

/// Adds what has followed the patch, and what has not, with the reason.
void report_differences(const MergeContext& context, std::span<const Difference> differences,
                        PathFinder& paths, LoadReport& report);

/// A value of play's that is gone from the source, with what may have taken its place. The names are as a
/// migration spells them.
struct Succession {
  std::string path;
  std::string former;
  std::set<std::string> successors = {};
  /// Whether it would have become a table, or stopped being one.
  bool is_reshaped = false;
};

Problem refusal_of(const Succession& succession, const LoadTerms& terms);

}  // namespace moonstate::detail
