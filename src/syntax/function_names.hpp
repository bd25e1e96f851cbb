#pragma once

#include "syntax/outline.hpp"

namespace moonstate::detail {

/// Gives functions their names and settings from what the parser finds around them, from the inside out. Each
/// call speaks of the functions that have been added since `mark` gave its first argument.
class FunctionNames {
 public:
  explicit FunctionNames(Outline& outline) : outline_(outline) {}

  std::size_t mark() const { return unnamed_.size(); }
  void add(std::size_t function) { unnamed_.push_back({function}); }

  /// A field of a constructor. `step` is as `.key` or `[key]`, or empty for an item.
  void in_field(std::size_t since, const std::string& step);
  /// `identity` is the source of its `id` or `name`, or empty.
  void in_constructor(std::size_t since, Sign setting, std::string_view identity);
  /// These two finish them.
  void in_call(std::size_t since, const std::string& callee, Sign setting);
  /// `target` is what the expression is assigned to, or empty.
  void in_statement(std::size_t since, const std::string& target, Sign setting);

 private:
  struct Unnamed {
    std::size_t function;
    /// The steps to it from the expression that the parser has come out to.
    std::string path;
    /// That of the constructor that it has just come out of.
    std::string_view identity;
    std::optional<Sign> setting;
    bool goes_by_place = false;
  };

  void finish(std::size_t since, const std::string& start, Sign setting, bool is_own);

  Outline& outline_;
  std::vector<Unnamed> unnamed_;
};

}  // namespace moonstate::detail
