#include "capture/waits.hpp"

#include "capture/code_catalog.hpp"
#include "document/keys.hpp"
#include "document/outline_text.hpp"
#include "graph/function_name.hpp"

namespace moonstate::detail {
namespace {

Datum write_sites(Graph& graph, const FunctionOutline& function, const std::map<int, CallSite>& sites) {
  const auto field = [&](std::string_view name, Datum value) { return Field{graph.intern(name), value}; };
  const auto list = [&](const std::vector<Datum>& items) {
    return items.empty() ? Datum() : graph.add_list(items);
  };
  std::vector<Field> places;
  for (const auto& [at, site] : sites) {
    const std::vector<std::size_t>& steps =
        site.kind == CallSite::Kind::iteration ? function.generic_loops : function.calls;
    if (!site.is_in_outline() || site.ordinal >= steps.size()) continue;
    std::vector<Datum> locals;
    std::vector<Datum> closes;
    for (const std::string& name : site.locals) locals.push_back(graph.intern(name));
    std::vector<Datum> distant;
    for (const CallSite::FarTarget& target : site.far_targets)
      distant.push_back(Datum::of_integer(target.place + 1));
    for (const int place : site.closes) closes.push_back(Datum::of_integer(place + 1));
    places.push_back(field(
        std::to_string(at),
        graph.add_record({field(key::step, Datum::of_integer(static_cast<std::int64_t>(steps[site.ordinal]))),
                          field(key::locals, list(locals)), field(key::close, list(closes)),
                          field(key::distant, list(distant))})));
  }
  return graph.add_record(places);
}

}  // namespace

void WaitWriter::add_state(const Origins& origins, const RunFiles& files) {
  for (const auto& [place, site] : origins.waits) {
    const FunctionCode& code = *place.first;
    const auto file = files.find(code.file);
    if (file == files.end() || code.index >= file->second.source->outline().size()) continue;
    functions_[code.file]
        .try_emplace(outline_key(code.name, code.nth),
                     Function{file->second.source, code.index, code.facts.is_vararg, {}})
        .first->second.sites.emplace(place.second, site);
  }
}

Field WaitWriter::write(Graph& graph) const {
  std::map<std::string, std::vector<Field>> files;
  for (const auto& [path, functions] : functions_) {
    for (const auto& [name, function] : functions) {
      const FunctionOutline& outline = function.source->outline()[function.index];
      files[path].push_back(
          {graph.intern(name),
           graph.add_record(
               {{graph.intern(key::steps), graph.add_string(write_steps(outline.steps))},
                {graph.intern(key::at), write_sites(graph, outline, function.sites)},
                {graph.intern(key::vararg), function.is_vararg ? Datum::of_boolean(true) : Datum()}})});
    }
  }
  return write_outline(graph, files);
}

}  // namespace moonstate::detail
