#pragma once

namespace moonstate::detail {

/// Has the standard streams pass UTF-8 bytes and colours as they are. Only Windows needs telling.
void use_binary_streams();

}  // namespace moonstate::detail
