#include "saver/repeated_files.hpp"

#include "capture/code_catalog.hpp"
#include "document/keys.hpp"
#include "graph/function_name.hpp"
#include "vm/heap.hpp"

namespace moonstate::detail {

void RepeatedFileFinder::review(const Graph& graph, StateCapture& captured) const {
  Origins& origins = captured.origins;
  std::set<std::string_view> known(captured.files_run_by_path.begin(), captured.files_run_by_path.end());
  if (const auto modules = captured.roots.find(root::modules); modules != captured.roots.end()) {
    for (const Datum record : graph.values(modules->second.node()))
      known.insert(graph.text_or_empty(graph.get(record, key::file)));
  }
  known.insert(run_by_boot.begin(), run_by_boot.end());
  origins.repeated_files.insert(repeated_by_boot.begin(), repeated_by_boot.end());
  const Baseline* baseline = basis ? basis->baseline.get() : nullptr;
  std::map<std::pair<std::string_view, std::string_view>, std::uint64_t> cells;
  std::set<std::string> files;
  for (const auto [id, function] : origins.closures) {
    const std::string& file = function->file;
    if (file.starts_with(rerun_prefix)) origins.repeated_files.insert(file);
    if (!file.ends_with(".lua") || origins.repeated_files.contains(file)) continue;
    bool is_repeated = files.insert(file).second && baseline != nullptr && !known.contains(file);
    for (const UpvalueFacts& upvalue : function->facts.upvalues) {
      if (!upvalue.file_level) continue;
      const std::uint64_t stamp = origins.stamp(graph.get(Datum::of_node(id), upvalue.name).node());
      const auto [cell, is_new] = cells.try_emplace({file, upvalue.name}, stamp);
      const NodeId boots =
          is_new && baseline != nullptr ? baseline->root(file + ":" + upvalue.name) : no_node;
      if (boots != no_node) cell->second = Stamp::of_rank(baseline->rank_of(boots));
      is_repeated = is_repeated || cell->second != stamp;
    }
    if (is_repeated) origins.repeated_files.insert(file);
  }
  captured.files_run_by_path.merge(files);
}

}  // namespace moonstate::detail
