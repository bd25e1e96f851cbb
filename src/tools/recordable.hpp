#pragma once

#include <moonstate/value.hpp>

namespace moonstate::detail {

/// The values as an array of a recording. Fails for any that JSON does not hold exactly.
nlohmann::json recordable(const Values& values);

}  // namespace moonstate::detail
