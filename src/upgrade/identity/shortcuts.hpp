#pragma once

#include "upgrade/identity/name_reader.hpp"

// Nothing tells which of an object's paths is its home and which is a shortcut, such as `featured =
// items[1]`, that may come to lead elsewhere. So a document lists several paths, and a reader weighs them if
// they part.
namespace moonstate::detail {

/// Makes `names` lead to the objects that were meant.
void read_aliases(Datum aliases, NameReader& names);

}  // namespace moonstate::detail
