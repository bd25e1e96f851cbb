#pragma once

#include "realm/realm.hpp"

// A covered state has lent `game.shared` to the one above, whose copy will replace it. A field that a patch
// adds below must so be carried up at the load. A save lists the fields that the copy lacks for another
// reason.
namespace moonstate::detail {

/// From the captures of both states, before anything is named. Nil if there are none.
Datum list_removed_fields(Graph& graph, const Roots& below, const Roots& above);

/// After both have been restored, with their collectors stopped.
void carry_defaults(Realm& below, Realm& above, const Graph& graph, Datum removed);

}  // namespace moonstate::detail
