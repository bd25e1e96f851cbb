#pragma once

#include <moonstate/options.hpp>

#include "script/library/random.hpp"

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

  std::int64_t tick = 0;
  Random random;
};

}  // namespace moonstate::detail
