#pragma once

#include <moonstate/options.hpp>

#include "script/library/random.hpp"
#include "script/probe.hpp"
#include "script/tape.hpp"

namespace moonstate::detail {

class Runtime;

/// Something that a script asks for, which happens when the host's call ends.
struct Request {
  enum class Kind { push, pop, switch_to, save, load, exit };

  Kind kind = Kind::pop;
  /// Of the state or the slot.
  std::string name;
  nlohmann::json info;
  /// What a transition hands over, unless that is nil.
  std::optional<Handle> data;

  bool is_in_background = false;
  std::int64_t keep = 1;
  /// A load is of the slot's previous save.
  bool is_backup = false;
  /// Of an exit.
  int status = 0;

  bool is_transition() const { return kind <= Kind::switch_to; }
};

/// What the states of one game share, as scripts see it. Members throw, and never raise.
class World {
 public:
  virtual ~World() = default;

  virtual const Options& options() const = 0;
  virtual void print(std::string_view line) = 0;
  virtual void report(const ScriptError& error) = 0;
  virtual void request(Runtime& from, Request request) = 0;
  virtual nlohmann::json list_slots() = 0;
  virtual bool remove_slot(std::string_view slot) = 0;
  virtual nlohmann::json read_profile() = 0;
  virtual void write_profile(const nlohmann::json& data) = 0;
  virtual bool has_queued_save() const = 0;

  /// Null unless there is one, and the present call is on it.
  Tape* running_tape() const { return is_taping ? tape : nullptr; }
  nlohmann::json ask(std::string_view question, const Tape::Live& live) {
    return running_tape() != nullptr ? tape->ask(question, live) : live();
  }

  std::int64_t tick = 0;
  Random random;

  /// Where the game stands in a session. A rollback takes it along.
  struct Progress {
    /// It counts the ticks that have been played, so a script's load never turns it back.
    std::int64_t turn = 0;
    /// A Recorder's own note of the last line that it has written.
    std::uint64_t mark = 0;
    /// It gives each new runtime its `serial`.
    std::uint64_t runtimes = 0;
  };
  Progress progress;
  /// In the place of the options' own, for a replay.
  std::optional<std::int64_t> seed;
  Tape* tape = nullptr;
  bool is_taping = false;
  Probe* probe = nullptr;
  /// A debugger is playing again what has been played before.
  bool is_replaying = false;
};

}  // namespace moonstate::detail
