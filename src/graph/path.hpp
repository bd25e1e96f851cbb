#pragma once

#include <string>
#include <vector>

#include "graph/walk.hpp"

// Paths as people read and type them: `town.party[1].hp`. What Lua has no syntax for stands in angle
// brackets: `town.hero.<metatable>`, `town.<lib/shop.lua>.stock`.
namespace moonstate::detail {

/// A scalar as Lua source would spell it.
std::string spell(const Graph& graph, Datum scalar);
std::string spell_string(std::string_view text);
std::string spell_number(double value);
/// The name of a boot object, for people.
std::string spell_name(const Graph& graph, Datum name);
/// A few words on any value, for the side of a diff or the end of a line.
std::string describe(const Graph& graph, Datum value);

/// The step to a slot of a node: `.hp`, `[1]`, `.<metatable>`. Empty for the value of an upvalue's cell.
std::string step_to(const Graph& graph, NodeId id, std::size_t slot);
std::string step_for_key(const Graph& graph, Datum key);
/// As `step_to`, but a record in a list goes by its `id` or `name`.
std::string step_to_record(const Graph& graph, NodeId id, std::size_t slot);
/// The step to the object that is the key of a slot.
std::string step_to_key(const Graph& graph, NodeId id, std::size_t slot);
/// Splits a typed path into steps, spelt as the functions above do. `*` and `**` stay steps of their own.
std::vector<std::string> parse_path(std::string_view path);
/// Joins steps; a long run of one step is shown once with its count, and a very long path loses its middle.
std::string join_path(std::span<const std::string> steps);

/// The shortest path from the graph's root, by the document's own keys. Empty if there is none.
std::string path_from_root(const Graph& graph, NodeId target);

}  // namespace moonstate::detail
