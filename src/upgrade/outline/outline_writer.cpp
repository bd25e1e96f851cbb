#include "upgrade/outline/outline_writer.hpp"

#include "base/hash.hpp"
#include "document/outline_text.hpp"

namespace moonstate::detail {

void OutlineWriter::add_state(const Graph& graph, const StateCapture& captured, const CodeCatalog& catalog,
                              const SourceTree& sources) {
  for (const auto& [path, code] : catalog.files()) {
    File& file = files_[path];
    file.source = sources.file(path);
    file.codes.push_back(code);
  }
  const auto modules = captured.roots.find(modules_root);
  for (const auto [name, record] :
       modules == captured.roots.end() ? std::vector<Field>() : graph.fields(modules->second.value.node())) {
    const Datum path = graph.get(record, "file");
    if (!name.is(Kind::string) || !path.is(Kind::string)) continue;
    const auto [entry, is_new] = files_.try_emplace(std::string(graph.text(path)));
    // After a load, a module that play required is compiled only if a function needs it.
    if (is_new) entry->second.source = sources.file(entry->first);
    entry->second.module = graph.text(name);
    entry->second.is_late |= !graph.get(record, "source").is_nil();
    files_of_modules_[entry->second.module] = entry->first;
  }
  for (const std::string& path : captured.files_run_by_path) {
    File& file = files_[path];
    file.source = sources.file(path);
    file.has_run_by_path = true;
  }
  for (const auto& [place, site] : captured.origins.waits) {
    Waits& waits = files_[place.first->file].waits[place.first->index];
    waits.code = place.first;
    waits.sites.emplace(place.second, site);
    add_function(*place.first);
  }
}

void OutlineWriter::add_function(const FunctionCode& code) {
  files_[code.file].functions.emplace(code.index, &code);
}

void OutlineWriter::add_root(std::string_view label) {
  const auto module = files_of_modules_.find(label);
  const auto file = files_.find(module != files_of_modules_.end() ? module->second : file_of_function(label));
  if (file != files_.end()) file->second.has_root = true;
}

OutlineWriter::BodyCounts OutlineWriter::count_bodies() const {
  BodyCounts counts;
  for (const auto& [path, file] : files_) {
    if (!file.is_listed()) continue;
    for (const FunctionOutline& function : file.source->outline()) ++counts[function.signs.body];
  }
  return counts;
}

/// Lists the functions that the save refers to, those around them, the siblings of both, and all that is
/// inside a callback that it refers to.
void OutlineWriter::add_functions(Graph& graph, const File& file, const BodyCounts& counts,
                                  std::vector<Field>& fields) {
  const Outline& outline = file.source->outline();
  std::vector<bool> is_sought(outline.size());
  std::vector<bool> has_sought_child(outline.size());
  for (const auto& entry : file.functions) {
    for (std::size_t at = entry.first; at != 0 && !is_sought[at]; has_sought_child[at] = true) {
      is_sought[at] = true;
      at = static_cast<std::size_t>(outline[at].signs.parent);
    }
  }
  std::vector<bool> is_open(outline.size());
  std::vector<int> places(outline.size());
  std::vector<Datum> listed;
  for (std::size_t at = 0; at < outline.size(); ++at) {
    const auto parent = static_cast<std::size_t>(std::max(outline[at].signs.parent, 0));
    is_open[at] =
        is_open[parent] || (at != 0 && !outline[at].signs.is_declared && file.functions.contains(at));
    if (parent != 0 && !has_sought_child[parent] && !is_open[parent]) continue;
    FunctionSigns signs = outline[at].signs;
    signs.parent = at == 0 ? -1 : places[parent];
    signs.was_unique = counts.at(signs.body) == 1;
    places[at] = static_cast<int>(listed.size());
    const bool is_rival = at != 0 && !signs.is_declared && has_sought_child[parent];
    listed.push_back(graph.add_string(write_signs(signs, is_sought[at] || is_rival || is_open[at])));
  }
  std::vector<Field> saved;
  std::vector<Field> waits;
  for (const auto& [index, code] : file.functions) {
    const Datum key = graph.intern(outline_key(code->name, code->nth));
    saved.push_back({key, Datum::of_integer(places[index])});
    if (const auto own = file.waits.find(index); own != file.waits.end())
      waits.push_back({key, write_waits(graph, outline[index], own->second)});
  }
  fields.insert(fields.end(), {{graph.intern("functions"), graph.add_list(listed)},
                               {graph.intern("saved"), saved.empty() ? Datum() : graph.add_record(saved)},
                               {graph.intern("waits"), waits.empty() ? Datum() : graph.add_record(waits)}});
}

Datum OutlineWriter::write_waits(Graph& graph, const FunctionOutline& function, const Waits& waits) {
  const auto field = [&](std::string_view key, Datum value) { return Field{graph.intern(key), value}; };
  const auto list = [&](const std::vector<Datum>& items) {
    return items.empty() ? Datum() : graph.add_list(items);
  };
  std::vector<Field> places;
  for (const auto& [at, site] : waits.sites) {
    const std::vector<std::size_t>& steps =
        site.kind == CallSite::Kind::iteration ? function.generic_loops : function.calls;
    if (!site.is_in_outline() || site.ordinal >= steps.size()) continue;
    std::vector<Datum> locals;
    std::vector<Datum> closes;
    for (const std::string& name : site.locals) locals.push_back(graph.intern(name));
    for (const int place : site.closes) closes.push_back(Datum::of_integer(place + 1));
    places.push_back(field(
        std::to_string(at),
        graph.add_record({field("step", Datum::of_integer(static_cast<std::int64_t>(steps[site.ordinal]))),
                          field("locals", list(locals)), field("close", list(closes))})));
  }
  return graph.add_record({field("steps", graph.add_string(write_steps(function.steps))),
                           field("at", graph.add_record(places)),
                           field("vararg", waits.code->facts.is_vararg ? Datum::of_boolean(true) : Datum())});
}

Datum OutlineWriter::write_late(Graph& graph, const SourceFile& source) {
  std::string literals;
  for (const std::uint32_t hash : source.literals()) literals += short_hash_text(hash);
  std::vector<Datum> globals;
  for (const std::string_view name : source.assigned_globals(true)) globals.push_back(graph.intern(name));
  return graph.add_record({{graph.intern("literals"), graph.add_string(literals)},
                           {graph.intern("globals"), globals.empty() ? Datum() : graph.add_list(globals)}});
}

Datum OutlineWriter::write(Graph& graph) const {
  std::optional<BodyCounts> counts;
  std::vector<Field> entries;
  for (const auto& [path, file] : files_) {
    if (!file.is_listed()) continue;
    std::vector<Field> fields = {
        {graph.intern("source"), graph.add_string(file.source->hash())},
        {graph.intern("module"), file.module.empty() ? Datum() : graph.add_string(file.module)}};
    if (file.is_late) fields.push_back({graph.intern("late"), write_late(graph, *file.source)});
    if ((file.has_root || !file.functions.empty()) && file.has_outline()) {
      if (!counts) counts = count_bodies();
      add_functions(graph, file, *counts, fields);
    }
    entries.push_back({graph.intern(path), graph.add_record(fields)});
  }
  return graph.add_record(entries);
}

}  // namespace moonstate::detail
