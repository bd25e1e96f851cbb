#pragma once

#include "format/text_output.hpp"
#include "snapshot/graph.hpp"

namespace moonstate::detail {

/// Writes a graph, whose root is the document, as JSON. Equal graphs give equal text.
void write_json(const Graph& graph, bool indented, int nesting, TextOutput& out);

}  // namespace moonstate::detail
