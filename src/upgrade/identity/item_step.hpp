#pragma once

#include "upgrade/identity/rules.hpp"

// The step of a name that leads to an item of a list; docs/format.md defines it.
namespace moonstate::detail {

ItemEvidence read_item_step(const Graph& from, Datum step);

}  // namespace moonstate::detail
