#pragma once

#include "realm/realm.hpp"

namespace moonstate::detail {

/// The top `count` values of the main thread, written as Lua would have them, down to a few levels. It pops
/// them.
std::string write_out(Realm& state, int count);

}  // namespace moonstate::detail
