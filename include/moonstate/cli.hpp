#pragma once

#include <moonstate/driver.hpp>
#include <moonstate/options.hpp>

// The whole `moonstate` command, in the CMake target `moonstate::cli`.
namespace moonstate {

/// Gives an engine its own `run`, `debug`, `verify`, `check` and the rest, and returns the exit status.
///
/// The arguments are UTF-8 on every system. `make_options` is called for each Game, and flags override what
/// it gives. `verify` plays two games side by side, so each call must give bindings with a world of their
/// own.
int command(int argc, const char* const* argv, const std::function<Options()>& make_options = {});
/// The same for a host that has one world for each of those two. `is_second` is true for the twin that is
/// saved and loaded, and for the patched game.
int command(int argc, const char* const* argv, const std::function<Options(bool is_second)>& make_options);
/// The same for an engine with a Saver.
int command(int argc, const char* const* argv, const Driver& driver);

}  // namespace moonstate
