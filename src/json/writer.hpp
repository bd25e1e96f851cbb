#pragma once

#include "graph/graph.hpp"
#include "json/text_output.hpp"

namespace moonstate::detail {

/// Writes a graph, whose root is the document, as JSON, less its closing brace. Equal graphs give equal text.
void write_members(const Graph& graph, bool indented, int nesting, TextOutput& out);

}  // namespace moonstate::detail
