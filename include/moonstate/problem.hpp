#pragma once

#include <string>
#include <string_view>

namespace moonstate {

/// The kind of a problem. Choose a dialog by this, never by a message; docs/problems.md explains each.
/// Later releases may add codes.
enum class Code {
  other,
  script_error,
  // Files.
  not_found,
  cannot_read,
  cannot_write,
  disk_full,
  damaged,
  too_large,
  // The save as a whole.
  other_game,
  newer_version,
  unknown_layout,
  unsaveable,
  host_mismatch,
  // What a patch did.
  state_gone,
  function_gone,
  function_ambiguous,
  upvalue_missing,
  task_stale,
  record_gone,
  record_ambiguous,
  change_dropped,
  module_failed,
  // A save holds text for `load`, and this game does not allow that.
  loaded_code,
  /// Set-up that has already run now computes something that the save lacks.
  field_missing,
  // What only the checks find.
  plays_differently,
  not_arrived,
};

/// The code as it is spelt here, and in JSON.
std::string_view name_of(Code code);

/// One reason why a save or a load was refused, or one thing that a load could not bring back.
struct Problem {
  Code code = Code::other;
  /// The value's path in the save, as `moonstate show` spells it. Like `file` and `fix`, it may be empty.
  std::string path;
  /// The script that it concerns, and the line from 1, or 0.
  std::string file;
  int line = 0;
  /// One whole line for people.
  std::string message;
  /// What would mend it.
  std::string fix;

  friend bool operator==(const Problem&, const Problem&) = default;
};

}  // namespace moonstate
