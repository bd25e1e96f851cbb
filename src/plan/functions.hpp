#pragma once

#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "graph/graph.hpp"
#include "plan/function_rules.hpp"
#include "plan/load_terms.hpp"
#include "syntax/callback_effects.hpp"
#include "syntax/function_matching.hpp"

namespace moonstate::detail {

/// Today's code for a saved closure; or why there is none, in a problem that lacks only the path.
struct FunctionMatch {
  const FunctionCode* code = nullptr;
  Problem problem;
  /// What the outline says of the function as it was; null unless its file has changed.
  const FunctionSigns* was = nullptr;
  /// Those between which the evidence is split.
  std::vector<const FunctionCode*> candidates;
  /// Whether its own place is gone, and `code` is another with the same text.
  bool is_twin = false;
  /// Where there is `code`: why a closure that play has made must not have it, if there is a reason.
  std::unique_ptr<FunctionMatch> for_play = nullptr;
};

/// The function that a rename gives to a closure, whose `$fn` still has to find its outline.
struct RenamedFunction {
  /// A `$fn`, and with `#` any `$nth`.
  std::string name;
  /// False if only a function around it was renamed.
  bool is_own = false;
};
using RenamedFunctions = std::unordered_map<NodeId, RenamedFunction>;

/// The values of `$missing`: on what evidence a later load may find what a stand-in stands for.
struct Comeback {
  static constexpr std::string_view by_name = "name";
  static constexpr std::string_view by_code = "code";
  static constexpr std::string_view never = "never";
};
/// Empty unless the node has been a stand-in.
std::string_view comeback_of(const Graph& document, NodeId id);

/// Finds today's code for the closures of one graph.
class FunctionFinder {
 public:
  /// `catalog` is null for a state that can load no functions.
  FunctionFinder(const Graph& document, CodeCatalog* catalog, LoadTerms terms)
      : document_(document), catalog_(catalog), terms_(std::move(terms)) {}

  /// Closures that have the same evidence get the same object.
  const FunctionMatch& find(NodeId closure);
  /// For a closure that was taken from today's program.
  void settle(NodeId closure, const FunctionCode& code);
  /// Whether a closure can be the one that today's boot has in its place. Where nothing else tells, that
  /// place does.
  bool fits(NodeId closure, const FunctionCode& there, bool has_written_key);
  /// Whether a function is known to be some other old one than those that are gone.
  bool is_taken(const FunctionCode& code);
  /// Whether the program that saved had nothing like it.
  bool is_new(const FunctionCode& code);

  const LoadTerms& terms() const { return terms_; }
  CodeCatalog& catalog() const { return *catalog_; }

  RenamedFunctions renamed;
  /// What a patch did to functions that its author may not have meant.
  std::vector<std::string> notes;

 private:
  FunctionMatching& matching();
  const FunctionCode* code_at(const FunctionAt& function);
  FunctionMatch match(Datum closure, const FunctionEvidence& evidence);
  const FunctionCode* match_renamed(const RenamedFunction& rename, const FunctionEvidence& evidence,
                                    const FunctionMatch& unaided);
  std::string title_of(const FunctionEvidence& evidence, std::size_t index) const;
  /// How a rename spells the function that a closure had, and one of today's.
  std::string name_for_rename(const FunctionEvidence& evidence, const FunctionSigns& was) const;
  std::string name_for_rename(const FunctionCode& code) const;
  void offer_rename_for(FunctionMatch& match, const FunctionEvidence& evidence);
  FunctionMatch match_in_outline(const FunctionEvidence& evidence, std::size_t index);
  void doubt_moved_effects(FunctionMatch& match, const FunctionEvidence& evidence);

  using Key =
      std::tuple<std::uint64_t, std::string, std::string, std::int64_t, std::string_view, std::string>;
  using KeyView = std::tuple<std::uint64_t, std::string_view, std::string_view, std::int64_t,
                             std::string_view, std::string_view>;
  struct KeyOrder {
    using is_transparent = void;
    bool operator()(const KeyView& a, const KeyView& b) const { return a < b; }
  };

  const Graph& document_;
  CodeCatalog* catalog_;
  LoadTerms terms_;
  std::map<Key, FunctionMatch, KeyOrder> matches_;
  std::map<std::pair<const FunctionCode*, const FunctionSigns*>, FunctionMatch> settled_;
  NodeMap<const FunctionMatch*> by_node_;
  std::optional<FunctionMatching> matching_;
  std::set<std::string> matched_files_;
  std::map<std::string, MovedEffects> moved_effects_;
  /// By a file and a depth, the functions that no old one is known to be.
  std::map<std::pair<std::string, std::ptrdiff_t>, std::vector<const FunctionCode*>> unclaimed_;
};

}  // namespace moonstate::detail
