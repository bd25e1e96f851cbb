#include "diff/local_names.hpp"
#include "document/keys.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "document/saved_outline.hpp"
#include "graph/function_name.hpp"
#include "graph/path.hpp"

namespace moonstate::detail {

LocalNames::LocalNames(const Graph& graph) : graph_(graph) {
  if (graph.get(graph.root, "outline").is_nil()) return;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.keys(id).empty() || graph.keys(id)[0] != Tag::thread) continue;
    const Datum frames = graph.get(Datum::of_node(id), Tag::frames);
    for (const Datum frame : frames.is_node() ? graph.items(frames.node()) : std::span<const Datum>()) {
      const Datum registers = graph.get(frame, key::registers);
      const Datum at = graph.get(frame, key::at);
      if (!registers.is_node() || !at.is(Kind::integer)) continue;
      const Datum sites = graph.get(outline_entry(graph, graph.get(frame, key::function), "waits"), "at");
      const Datum site = graph.get(sites, std::to_string(at.integer()));
      const Datum names = graph.get(site, key::locals);
      if (site.is_node())
        locals_[registers.node()] = names.is_node() ? graph.items(names.node()) : std::span<const Datum>();
    }
  }
}

std::string_view LocalNames::of(NodeId registers, std::size_t slot) const {
  constexpr std::size_t most_locals = 200;
  const auto found = locals_.find(registers);
  if (found == locals_.end() || slot >= found->second.size() || found->second.size() > most_locals) return "";
  const Datum name = found->second[slot];
  const auto is_same = [&](Datum other) { return same_scalar(graph_, name, graph_, other); };
  const bool is_word = name.is(Kind::string) && step_for_key(graph_, name).starts_with('.');
  return is_word && std::ranges::none_of(found->second.subspan(slot + 1), is_same) ? graph_.text(name) : "";
}

std::string LocalNames::step_to(NodeId id, std::size_t slot) const {
  const std::string_view name = of(id, slot);
  return name.empty() ? detail::step_to(graph_, id, slot) : fmt::format(".<local {}>", name);
}

}  // namespace moonstate::detail
