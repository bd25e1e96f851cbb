#pragma once

#include "upgrade/identity/rules.hpp"

// The step of a name that leads to an item of a list; docs/format.md defines it.
namespace moonstate::detail {

Datum write_item_step(Graph& out, ItemList& list, std::size_t place, bool is_key);
ItemEvidence read_item_step(const Graph& from, Datum step);

}  // namespace moonstate::detail
