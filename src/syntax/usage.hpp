#pragma once

#include <map>
#include <set>
#include <string>

#include "syntax/outline.hpp"

namespace moonstate::detail {

/// What a program's source does with its variables and fields. All goes by bare names, since no table is
/// known before it runs, so each fact errs toward "may". It points into the texts.
struct Usage {
  using Names = std::set<std::string_view>;
  using Relation = std::map<std::string_view, Names>;

  struct Assignments {
    int count = 0;
    bool is_in_function = false;
    bool reads_itself = false;
  };

  void add_file(const std::string& path, const FileSyntax& syntax, const Outline& outline);

  /// The variables and fields that get the result of a function which steps something, itself or by a call.
  Names list_counted() const;
  /// Whether a function assigns it, unless that is its only assignment and does not read it.
  bool is_played_with(std::string_view variable) const;

  /// By a global's name, or a file-level local's `file:name`.
  std::map<std::string, Assignments, std::less<>> variables;
  /// What functions can write: fields by their names; and tables, as lists or by `t[k] = v`.
  Names fields_written;
  Names lists_written;
  Names keys_written;
  /// The globals, file-level locals and fields that a function assigns, by their bare names.
  Names played_names;
  /// What a function steps from its own value.
  Names stepped;
  /// For each name, the functions that mention it, by their files and indexes.
  std::map<std::string_view, std::set<std::pair<std::string, std::size_t>>> users;
  /// The variables and fields that are given a constructor.
  Names constructed;
  /// The functions that step something which outlasts the call.
  Names stepping_functions;
  /// For each function's name, those of its callers, and the variables and fields that get its result.
  Relation callers;
  Relation receivers;
  /// For each field, the names that stand before its dot; an empty one for a local or an expression.
  Relation owners;
  /// For each name, those in the expressions that it is given.
  Relation sources;
  /// Both ways: one is made or bounded by the other.
  Relation ties;
  /// For each list, the variables and fields by which a function indexes it.
  Relation indexes;
  /// For each function, by its file and its index, what its loops go over.
  std::map<std::pair<std::string, std::size_t>, Names> looped;
  /// For each parameter's name, its places, such as `spawn#2`.
  std::map<std::string_view, std::set<std::string>> parameters;
};

/// The globals that a file's top level reads before it has assigned them, and `require` if it calls that.
Usage::Names globals_read_by_top_level(const FileSyntax& syntax);

}  // namespace moonstate::detail
