#pragma once

#include "plan/resolution.hpp"
#include "upgrade/identity/rules.hpp"

namespace moonstate::detail {

/// Today's code for a saved closure; or why there is none, in a problem that lacks only the path.
struct FunctionMatch {
  const FunctionCode* code = nullptr;
  Problem problem;
  /// What the outline says of the function as it was; null unless its file has changed.
  const FunctionSigns* was = nullptr;
};

/// Gathers a closure's evidence and puts it to the rules.
class FunctionFinder {
 public:
  explicit FunctionFinder(Resolution& resolution) : work_(resolution) {}

  /// Closures that have the same evidence get the same object.
  const FunctionMatch& find(NodeId closure);
  /// For a `$fn` that stands alone, which only the outline can find. Null if it does not.
  const FunctionCode* find_sample(Datum sample);
  /// Whether a function is known to be some other old one than those that are gone.
  bool is_taken(const FunctionCode& code) { return matching().is_taken({code.file, code.index}); }

 private:
  FunctionMatching& matching();
  const FunctionCode* code_at(const FunctionAt& function);
  FunctionMatch match(Datum closure, const FunctionEvidence& evidence);
  const FunctionCode* match_renamed(const RenamedFunction& renamed, const FunctionEvidence& evidence,
                                    const FunctionMatch& unaided);
  void offer_rename_for(FunctionMatch& match, const FunctionEvidence& evidence);
  FunctionMatch match_in_outline(const FunctionEvidence& evidence, std::size_t index);
  const FunctionCode* break_tie(const FunctionEvidence& evidence, const std::vector<FunctionAt>& candidates);

  using Key = std::tuple<std::string_view, std::string_view, std::int64_t, const FunctionCode*, bool,
                         std::string_view, std::string_view>;

  Resolution& work_;
  std::map<Key, FunctionMatch> matches_;
  std::optional<FunctionMatching> matching_;
};

}  // namespace moonstate::detail
