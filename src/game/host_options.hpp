#pragma once

#include <moonstate/options.hpp>

namespace moonstate::detail {

/// A host's options as the runner uses them: checked, with FastList, and with callbacks that throw only
/// Error.
Options prepare_options(Options options);

}  // namespace moonstate::detail
