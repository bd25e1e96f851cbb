#pragma once

#include <set>

#include "syntax/file_syntax.hpp"

namespace moonstate::detail {

/// What one mention of a field, a global or a file-level local would do with a nil there.
struct NilUse {
  enum class Kind : std::uint8_t {
    /// It indexes, calls or computes with the value.
    fails,
    /// The same, but its function has assigned that name before.
    fails_unless_set,
    /// It tests the value, hands it on, or follows a test of it.
    bears,
    assigns,
    /// It assigns something that is computed from the value.
    steps,
  };

  Kind kind = Kind::bears;
  std::size_t token = 0;
};

/// In the order of the source.
std::vector<NilUse> find_nil_uses(const FileSyntax& syntax, const std::set<std::string_view>& names);

}  // namespace moonstate::detail
