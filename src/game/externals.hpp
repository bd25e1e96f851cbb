#pragma once

#include "realm/realm.hpp"

namespace moonstate::detail {

/// A Game's load boots a new state. This gives its externals the data that those of the running one have.
/// Functions and userdata in them stay as that boot made them.
void carry_externals(Realm& from, Realm& to);

}  // namespace moonstate::detail
