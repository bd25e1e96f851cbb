#pragma once

#include <cstddef>
#include <moonstate/error.hpp>
#include <string_view>

#include "graph/graph.hpp"
#include "json/annex.hpp"

namespace moonstate::detail {

/// The parser may read this far beyond the end of the text.
inline constexpr std::size_t json_padding = 64;

struct NewerFormat : Error {
  explicit NewerFormat(std::int64_t its_format);

  std::int64_t format;
  /// The JSON of the document's first members, where only those were read.
  std::string header;
};

/// Reads what `write_members` wrote, or any JSON that means the same. Without `annexes`, it passes over
/// those.
Graph read_json(std::string_view padded_text, int nesting, AnnexGraphs* annexes);

}  // namespace moonstate::detail
