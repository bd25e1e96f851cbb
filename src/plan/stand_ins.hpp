#pragma once

#include "plan/resolve.hpp"

// What a load does not find becomes a stand-in: a plain table, or a C function that raises. A weak table
// gives each its *papers*, from which the next save writes it under its old name again:
//   name      for people
//   problem   its place among the load's problems; none for a part of another stand-in
//   tags      its old tags, by their spellings
//   added     the fields that it was given, such as its `id`
//   parts     the stand-ins for the tables in it that play had changed
//   cells     a closure's upvalues, each as `{tags = ...}`
namespace moonstate::detail {

inline constexpr std::string_view missing_native = "missing";

/// The values of `$missing`: on what evidence a later load may find what a stand-in stands for.
struct Comeback {
  static constexpr std::string_view by_name = "name";
  static constexpr std::string_view by_code = "code";
  static constexpr std::string_view never = "never";
};
/// Empty unless the node was saved as a stand-in.
std::string_view comeback_of(const Graph& document, NodeId id);

/// A copy of a document in which stand-ins take the places of what plans have lost.
class StandIns {
 public:
  StandIns(Graph original, Datum state, const SourceTree& today)
      : document(std::move(original)), state_(state), today_(today) {}

  /// The plan is for `document` as it is now. Returns whether that has changed, and so needs a new one.
  bool replace_lost(const Plan& plan);
  /// A class stands in for itself, so a plan refuses it still.
  void excuse_classes(Plan& plan) const;

  Graph document;
  /// Each stand-in, and then its papers.
  std::vector<Datum> pairs;
  /// For `Policy::stand_ins`.
  std::map<NodeId, Problem> closures;
  struct Cause {
    Problem problem;
    /// It was a stand-in in the save too.
    bool is_old = false;
  };
  std::vector<Cause> causes;

 private:
  Datum take_tags(NodeId id, std::vector<Field>& kept, std::string_view comeback);
  std::vector<Field> replace_table(NodeId id, std::string_view comeback, std::span<const NodeId> parts);
  std::vector<Field> replace_closure(NodeId id, std::string_view comeback, const Problem& problem);
  void add_papers(NodeId id, std::vector<Field> papers);
  std::string name_of(NodeId id) const;

  Datum state_;
  const SourceTree& today_;
  std::set<NodeId> replaced_;
  std::map<NodeId, Datum> boxes_;
};

/// Gives the stand-ins of a capture their old names, before it is named. Returns the parts, for `$changes`.
std::vector<Datum> unmask_stand_ins(Graph& graph, Datum stand_ins, Origins& origins);

}  // namespace moonstate::detail
