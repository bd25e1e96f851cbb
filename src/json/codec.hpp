#pragma once

#include <iosfwd>
#include <moonstate/limits.hpp>
#include <string>

#include "graph/graph.hpp"
#include "json/annex.hpp"

namespace moonstate::detail {

/// zstd frames, or indented text. With `repeats_itself`, compression looks much further back.
std::string encode(const Graph& graph, bool as_text, const Limits& limits, const Annexes& annexes = {},
                   bool repeats_itself = false);

/// Reads either kind, by content.
Graph decode(std::string_view bytes, const Limits& limits, AnnexGraphs* annexes = nullptr);

/// A graph with at least the document's `game`, `version`, `tick` and `info`, read from no more of the
/// file than they take. It says nothing of whether the rest is whole.
Graph decode_header(std::istream& file, const Limits& limits);

/// Whether the bytes would pass for an undamaged save: whole frames by their checksums, or well-formed text.
bool is_whole(std::string_view bytes);

bool is_utf8(std::string_view text);

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

}  // namespace moonstate::detail
