#pragma once

#include "graph/graph.hpp"
#include "json/text_output.hpp"

namespace moonstate::detail {

/// Writes a graph, whose root is the document, as JSON. Equal graphs give equal text.
void write_json(const Graph& graph, bool indented, int nesting, TextOutput& out);

}  // namespace moonstate::detail
