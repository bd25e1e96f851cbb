#pragma once

#include "vm/layout/self_test.hpp"

namespace support {

/// While it lasts, the library works as on a Lua that fails the self-test.
struct UnknownLayout {
  UnknownLayout() { moonstate::detail::distrust_layout(true); }
  UnknownLayout(const UnknownLayout&) = delete;
  UnknownLayout& operator=(const UnknownLayout&) = delete;
  ~UnknownLayout() { moonstate::detail::distrust_layout(false); }
};

}  // namespace support
