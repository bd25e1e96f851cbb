#pragma once

namespace moonstate::detail {

class Runtime;

/// Fills `Registry::permanents` with a name for each function and userdata that a new state starts with.
void name_permanents(Runtime& runtime);

}  // namespace moonstate::detail
