#pragma once

// Whether a patch may have moved a value of play's into a table, or out of one, as from `gold` to
// `purse.coins`.

#include "merge/literal_values.hpp"

namespace moonstate::detail {

/// A scalar under a string key, in a table or in those that it holds.
struct Leaf {
  std::string key;
  Literal value;
};

/// The first few, nearest first.
std::vector<Leaf> leaves_of(const LiteralValue& table);
std::vector<Leaf> leaves_of(const Graph& graph, Datum table);

/// Integers and floats are of one.
bool have_one_type(const Literal& a, const Literal& b);

/// Whether a leaf is of the scalar's type and has another value; and if `written` is given, has one of those
/// keys.
bool may_stand_for(std::span<const Leaf> leaves, const Literal& scalar,
                   const Usage::Names* written = nullptr);

}  // namespace moonstate::detail
