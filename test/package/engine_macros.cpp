// The public headers compile, and can be used, after the macros of windows.h, Qt and Unreal.
// GCC's own library does not, so that comes first.
#include <algorithm>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <random>
#include <ranges>
#include <span>
#include <typeindex>
#include <unordered_map>
#include <valarray>
#include <variant>

// NOLINTBEGIN
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#define near
#define far
#define small char
#define interface struct
#define slots
#define signals public
#define emit
#define forever for (;;)
#define check(condition) static_cast<void>(condition)
#define verify(condition) static_cast<void>(condition)
#define ensure(condition) (condition)
// NOLINTEND

#include <moonstate/moonstate.h>

#include <moonstate/cli.hpp>
#include <moonstate/moonstate.hpp>

bool play_beside_macros(moonstate::Game& game, const moonstate::Source& source) {
  moonstate::Bindings bindings;
  bindings.module("host").function("twice", [](short number) { return 2 * number; });
  emit game.emit_event("knock");
  return game.save_slots().list().empty() && (moonstate::verify)(source, {}).has_value();
}
