#pragma once

namespace moonstate::detail {

/// Whether the Lua that is running lays out its objects as this folder expects; tested once, at first use.
/// Where it does not, tables are read through the public API, and functions and coroutines are refused.
bool layout_is_known();

/// Fails with `unknown_layout_message` unless it is.
void expect_known_layout();

/// For tests of that fallback.
void distrust_layout(bool distrusted);

inline constexpr const char* unknown_layout_message =
    "this build of Lua lays out its objects in an unknown way, so only data can be saved; use Lua 5.4.4 or a "
    "later 5.4";

}  // namespace moonstate::detail
