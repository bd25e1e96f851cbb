#pragma once

#include <array>

#include "merge/evidence.hpp"
#include "plan/functions.hpp"

namespace moonstate::detail {

/// Compares objects of the two sides by their contents, less what is generated.
class Likeness {
 public:
  using Age = Evidence::Age;

  /// Without `functions`, both sides are of one program.
  Likeness(const Side& old_side, const Side& new_side, const Evidence& evidence, FunctionFinder* functions);

  /// The same for closures of one function of today's. 0 for one whose function is gone, and for any other
  /// value.
  std::uint64_t function_of(Age age, Datum value);
  /// Of a value and what lies a few levels below it.
  std::uint64_t hash(Age age, Datum value) { return hash(age, value, deepest); }
  /// Whether two records have functions under the same keys, and none of those is the same function.
  bool have_other_functions(NodeId old, NodeId fresh);
  /// From 0 to 1. It is a half for the same keys with other values.
  double between(NodeId old, NodeId fresh);

 private:
  static constexpr std::size_t deepest = 3;

  std::uint64_t hash(Age age, Datum value, std::size_t depth);

  std::array<const Side*, 2> sides_;
  const Evidence& evidence_;
  FunctionFinder* functions_;
  std::array<NodeMap<bool>, 2> is_file_local_;
  std::array<std::array<NodeMap<std::uint64_t>, deepest + 1>, 2> hashes_;
};

/// Whether two names differ only as a slip of the pen does.
bool are_spelt_nearly_alike(std::string_view a, std::string_view b);

}  // namespace moonstate::detail
