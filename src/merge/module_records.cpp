#include "merge/module_records.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/function_name.hpp"
#include "merge/origin.hpp"

namespace moonstate::detail {

std::vector<ModuleRecord> list_modules(const SavedState& state) {
  const Graph& graph = state.graph;
  std::vector<ModuleRecord> modules;
  for (const auto [name, record] : graph.entries(
           state.root(root::modules) == no_node ? Datum() : Datum::of_node(state.root(root::modules)))) {
    const auto text = [&, own = record](std::string_view member) {
      return std::string(graph.text_or_empty(graph.get(own, member)));
    };
    if (name.is(Kind::string) && is_table(graph, record))
      modules.push_back({std::string(graph.text(name)), text(key::file), text(key::source),
                         graph.get(record, key::origin), record});
  }
  std::ranges::stable_sort(modules, {}, [&](const ModuleRecord& module) {
    const Datum last = graph.get(module.record, key::last);
    return last.is_node() ? std::pair(graph.birth(last.node()).rank, state.boot_ranks[last.node()])
                          : std::pair(0U, 0U);
  });
  return modules;
}

void add_late_locals(SavedState& state) {
  const Graph& graph = state.graph;
  std::set<std::string, std::less<>> files;
  for (const ModuleRecord& module : list_modules(state)) {
    if (!module.source.empty() && !state.record.code.repeated_files.contains(module.file))
      files.insert(module.file);
  }
  std::set<std::string> doubtful;
  for (const NodeId id : files.empty() ? std::vector<NodeId>() : state.list_nodes()) {
    const std::string_view name = graph.text_or_empty(graph.get(Datum::of_node(id), Tag::fn));
    const std::string file(file_of_function(name));
    if (!files.contains(file)) continue;
    const FunctionCode* code = state.functions.find(id).code;
    for (const auto [upvalue, cell] : graph.fields(id)) {
      if (!upvalue.is(Kind::string) || !is_cell(graph, cell)) continue;
      // Today's code knows, unless it no longer has that upvalue.
      bool is_of_file = name.find('/', file.size()) == std::string_view::npos;
      for (const UpvalueFacts& facts :
           code == nullptr ? std::span<const UpvalueFacts>() : code->facts.upvalues) {
        if (facts.name == graph.text(upvalue)) is_of_file = facts.file_level;
      }
      const std::string label = fmt::format("{}:{}", file, graph.text(upvalue));
      if (is_of_file && state.roots.try_emplace(label, cell).first->second != cell) doubtful.insert(label);
    }
  }
  for (const std::string& label : doubtful) {
    if (state.was[state.root(label)] == no_node) state.roots.erase(label);
  }
  for (const auto& [label, cell] : state.roots) state.is_file_local.set(cell.node(), root::is_local(label));
}

void recall_modules(SavedState& state, std::span<const ModuleRecord> modules) {
  std::vector<Field> values, globals;
  for (const ModuleRecord& module : modules) {
    if (module.origin.is_nil()) continue;
    const Recalled recalled = recall(state.graph, state.was, module.origin);
    values.push_back({state.graph.intern(module.name),
                      recalled.value.is_nil() ? Datum::of_boolean(true) : recalled.value});
    globals.insert(globals.end(), recalled.globals.begin(), recalled.globals.end());
  }
  state.set_former_entries(state.table_at_root(root::loaded), values);
  state.set_former_entries(state.table_at_root(root::globals), globals);
}

void recall_modules_of_boot(SavedState& state, const Baseline& boot) {
  std::vector<ModuleRecord> modules = list_modules(state);
  std::erase_if(modules, [&](const ModuleRecord& module) {
    return !boot.graph().find_slot(boot.root(root::modules), module.name);
  });
  recall_modules(state, modules);
}

std::vector<ModuleRecord> find_changed_modules(const SavedState& state, const std::set<std::string>& orphaned,
                                               const SourceChange& source, bool has_tuned_data) {
  std::set<Word> changed;
  for (const ModuleRecord& module : has_tuned_data ? list_modules(state) : std::vector<ModuleRecord>()) {
    if (source.outline.has_changed(module.file)) changed.insert(word_of(FileSyntax::string, module.name));
  }
  const auto names_changed_module = [&](const SourceFile& file) {
    return !changed.empty() && std::ranges::any_of(file.vocabulary().words, [&](const auto& word) {
      return changed.contains(word.first);
    });
  };
  std::vector<ModuleRecord> modules = list_modules(state);
  std::erase_if(modules, [&](const ModuleRecord& module) {
    const auto file = state.functions.terms().outline->today.file(module.file);
    return !file || (module.source.empty() ? !orphaned.contains(module.name)
                                           : module.source == file->hash() && !names_changed_module(*file));
  });
  return modules;
}

void forget_origin(SavedState& state, const ModuleRecord& module) {
  const std::uint64_t maker = state.maker_of(state.graph.get(module.record, key::first).node());
  const NodeId globals = state.root(root::globals);
  std::vector<Field> cleared = state.graph.fields(state.was[globals]);
  std::erase_if(cleared, [&](const Field& field) {
    return !field.value.is_node() || state.maker_of(field.value.node()) != maker;
  });
  for (Field& field : cleared) field.value = {};
  state.set_former_entries(globals, cleared);
  state.set_former_entries(state.root(root::loaded), std::array{Field{state.graph.intern(module.name), {}}});
  for (NodeId id = 0; id < state.graph.size(); ++id) {
    if (state.maker_of(id) == maker) state.was.set(id, no_node);
  }
  for (const auto& [label, cell] : state.roots) {
    if (root::is_local(label) && root::file_of_local(label) == module.file)
      state.was.set(cell.node(), no_node);
  }
}

std::set<std::string> find_orphaned_modules(const MergeContext& context) {
  const SavedState& state = context.state;
  std::set<std::string> orphaned;
  const auto records = context.boot.roots.find(root::modules);
  if (!context.boot.roots.contains(root::shared) || records == context.boot.roots.end()) return orphaned;
  std::optional<std::set<std::uint64_t>> makers_in_play;
  for (const ModuleRecord& module : list_modules(state)) {
    const Datum first = state.graph.get(module.record, key::first);
    const bool is_required = !context.boot.graph.get(records->second, module.name).is_nil();
    if (is_required || !module.source.empty() || !first.is_node() ||
        !context.source.outline.today.file(module.file))
      continue;
    if (!makers_in_play) {
      makers_in_play.emplace();
      for (NodeId id = 0; id < state.graph.size(); ++id) {
        if (state.was[id] != no_node &&
            (state.has_changed(id) || context.ownership.is_held(Datum::of_node(id))))
          makers_in_play->insert(state.maker_of(id));
      }
    }
    if (state.maker_of(first.node()) != 0 && makers_in_play->contains(state.maker_of(first.node())))
      orphaned.insert(module.name);
  }
  return orphaned;
}

void spare_modules(const MergeContext& context, const std::set<std::string>& names, Strays& strays,
                   std::vector<Difference>& differences) {
  if (names.empty()) return;
  const SavedState& state = context.state;
  std::set<std::string, std::less<>> files;
  std::set<std::uint64_t> makers;
  for (const ModuleRecord& module : list_modules(state)) {
    if (!names.contains(module.name)) continue;
    files.insert(module.file);
    makers.insert(state.maker_of(state.graph.get(module.record, key::first).node()));
  }
  const auto is_spared = [&](const Place& place, Datum value) {
    const std::string_view label = context.ownership.label_of(place.holder);
    if (label == root::loaded) return names.contains(std::string(place.name));
    if (root::is_local(label)) return files.contains(root::file_of_local(label));
    return makers.contains(
        state.maker_of(label == root::globals && value.is_node() ? value.node() : place.holder));
  };
  std::erase_if(differences, [&](const Difference& entry) {
    return entry.fresh.is_nil() && is_spared(entry.place, entry.was);
  });
  std::erase_if(strays.gone, [&](const Strays::Stray& stray) { return is_spared(stray, stray.value); });
}

void take_records(SavedState& state, const Side& boot, const std::set<std::string>& orphaned,
                  Importer& importer) {
  const auto records = boot.roots.find(root::modules);
  if (records == boot.roots.end()) return;
  std::vector<Field> entries;
  for (const ModuleRecord& module :
       boot.roots.contains(root::shared) ? list_modules(state) : std::vector<ModuleRecord>()) {
    if (module.source.empty() && !orphaned.contains(module.name))
      entries.push_back({state.graph.intern(module.name), {}});
  }
  std::erase_if(entries, [&](const Field& entry) {
    return boot.graph.find_slot(records->second.node(), state.graph, entry.key).has_value();
  });
  for (const auto [name, record] : boot.graph.fields(records->second.node()))
    entries.push_back({importer.take(name), importer.take(record)});
  state.set_entries(state.table_at_root(root::modules), entries);
}

}  // namespace moonstate::detail
