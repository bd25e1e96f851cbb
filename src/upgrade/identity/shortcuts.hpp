#pragma once

#include "upgrade/identity/name_reader.hpp"
#include "upgrade/identity/name_writer.hpp"

// Nothing tells which of an object's paths is its home and which is a shortcut, such as `featured =
// items[1]`, that may come to lead elsewhere. So a document lists several paths, and a reader weighs them if
// they part.
namespace moonstate::detail {

/// For the objects on the paths that `names` has written. Nil if each has only one.
Datum write_aliases(Graph& out, NameWriter& names);

/// Makes `names` lead to the objects that were meant. With `is_same_code` it was play that moved the paths,
/// and it may have changed any field, so the likeliest object is taken where a load would refuse.
void read_aliases(Datum aliases, NameReader& names, bool is_same_code);

}  // namespace moonstate::detail
