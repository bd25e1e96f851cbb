#pragma once

// How a recording hears of a game, and how a replay stands in for the world outside it.
#include <functional>
#include <moonstate/load.hpp>
#include <moonstate/snapshot.hpp>
#include <moonstate/value.hpp>
#include <span>
#include <string_view>

namespace moonstate::detail {

class World;
struct Request;

/// An event that waits for the next tick.
struct Input {
  std::string event;
  Values arguments;
  /// A binding that has posted one will do so again in a replay.
  bool is_from_outside = true;
};

/// What the host does to a game that is at rest.
struct HostCall {
  /// `begin` is one of which only the readings matter, and `gap` one that no line can stand for.
  enum class Kind { begin, tick, emit, dispatch, call, kept, set, execute, load, finish_saves, gap };

  Kind kind = Kind::begin;
  std::string_view name = {};
  std::span<const Value> arguments = {};
  std::size_t state = 0;
  std::string_view script = {};
  std::span<const Input> posted = {};
  const Snapshot* save = nullptr;
  const LoadOptions* load_options = nullptr;
};

class Tape {
 public:
  using Live = std::function<nlohmann::json()>;

  virtual ~Tape() = default;

  /// For what scripts read from outside, or do there. `live` really does it, and gives null if there is
  /// nothing to note. This gives its result or throws its Error, now or as it once was; or null where a
  /// replay has no answer.
  virtual nlohmann::json ask(std::string_view question, const Live& live) = 0;
  virtual void hear_print(std::string_view line) = 0;
  virtual void hear_error(const ScriptError& error) = 0;
  virtual void begin_call(const HostCall& /*call*/) {}
  virtual void end_call() noexcept {}
};

/// For the length of a host's call. What happens outside one, as in a draw, never reaches the tape.
class Taping {
 public:
  Taping(World& world, const HostCall& call, bool is_at_rest = true);
  Taping(const Taping&) = delete;
  Taping& operator=(const Taping&) = delete;
  ~Taping();

 private:
  World* world_ = nullptr;
  bool was_taping_ = false;
};

/// The save that a script's `game.load` gets, from `live` or from the tape. Nothing if it is to get none.
std::optional<Snapshot> ask_for_save(World& world, const Request& request,
                                     const std::function<std::optional<Snapshot>()>& live);

/// Calls one of Lua's clocks with the arguments on the stack, unless the tape has its reading. It may raise.
int read_taped_clock(lua_State* L, World& world, std::string_view name, int (*clock)(lua_State*));

}  // namespace moonstate::detail
