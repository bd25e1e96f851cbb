#pragma once

#include "base/fail.hpp"
#include "graph/graph.hpp"

// A save is untrusted: its structure is read through these, which fail with the name of the wrong part.
namespace moonstate::detail {

inline std::int64_t expect_integer(Datum value, std::string_view what) {
  if (!value.is(Kind::integer)) fail_invalid("{} must be an integer", what);
  return value.integer();
}

inline std::string_view expect_text(const Graph& graph, Datum value, std::string_view what) {
  if (!value.is(Kind::string)) fail_invalid("{} must be a string", what);
  return graph.text(value);
}

inline NodeId expect_table(const Graph& graph, Datum value, std::string_view what) {
  if (!value.is_node() || !graph.is_table(value.node())) fail_invalid("{} must be an object", what);
  return value.node();
}

/// A list that is absent is empty.
inline std::span<const Datum> expect_list(const Graph& graph, Datum value, std::string_view what) {
  if (value.is_nil()) return {};
  if (!value.is_node() || !graph.keys(value.node()).empty()) fail_invalid("{} must be an array", what);
  return graph.items(value.node());
}

}  // namespace moonstate::detail
