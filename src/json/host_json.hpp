#pragma once

#include <nlohmann/json_fwd.hpp>

#include "graph/graph.hpp"

// A host's JSON values inside a graph. They come back exactly, binary values and nulls too.
namespace moonstate::detail {

Datum add_json(Graph& graph, const nlohmann::json& value);

/// Any plain tree converts: the keys of a table that is no array become strings. Fails on the rest.
nlohmann::json to_json(const Graph& graph, Datum value);

/// As a JSON file would have it.
std::string quote_for_json(std::string_view text);

}  // namespace moonstate::detail
