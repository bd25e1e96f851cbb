#pragma once

#include <moonstate/recording.hpp>
#include <span>
#include <string_view>

namespace moonstate::detail {

/// One line of a recording. `kind` is the key that tells what it is, and `name` is that key's text.
struct Line {
  /// Throws Error for a line that is none.
  static Line parse(std::string_view text);
  /// With its end.
  std::string to_text() const;
  void add_to(Recording& recording) const;

  std::int64_t tick = 0;
  std::string kind;
  std::string name = {};
  nlohmann::json value = {};
  std::size_t state = 0;
  std::string script = {};
  /// Those of its tick, where a typed event has them beside it.
  nlohmann::json extra = {};
};

/// The line that opens a recording; empty if it needs none.
std::string header_of(const Recording& recording);

/// Whether two printed lines are the same, but for addresses and for bytes that no line of JSON holds.
bool is_same_print(std::string_view a, std::string_view b);
/// As a line of the kind "load" has them.
nlohmann::json json_of(const LoadOptions& options);
LoadOptions load_options_in(const nlohmann::json& value);
/// Fails unless they are plain data.
nlohmann::json list_of(std::span<const Value> values);

}  // namespace moonstate::detail
