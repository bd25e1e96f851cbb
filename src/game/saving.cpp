#include "game/saving.hpp"

#include "format/host_json.hpp"
#include "game/saved_code.hpp"
#include "game/shared_defaults.hpp"
#include "persist/name/name.hpp"
#include "persist/resolve/stand_ins.hpp"
#include "snapshot/path.hpp"
#include "snapshot/refusal.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {
namespace {

Datum add_random(Graph& graph, const Random& random) { return graph.add_string(random.to_text()); }

Datum add_texts(Graph& graph, const std::vector<std::string>& texts) {
  std::vector<Datum> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(graph.intern(text));
  return items.empty() ? Datum() : graph.add_list(items);
}

Datum add_seeds(Graph& graph, std::span<const std::int64_t> seeds) {
  std::vector<Datum> items;
  std::ranges::transform(seeds, std::back_inserter(items), Datum::of_integer);
  return items.empty() ? Datum() : graph.add_list(items);
}

Datum with_parts(Graph& graph, Datum changes, std::span<const Datum> parts) {
  if (parts.empty()) return changes;
  std::map<std::string, Datum> labelled;
  for (const Datum part : parts) {
    std::string label = "(missing) " + spell_name(graph, graph.get(part, Tag::boot));
    while (labelled.try_emplace(label, part).first->second != part) label += "'";
  }
  std::vector<Field> fields = changes.is_nil() ? std::vector<Field>() : graph.fields(changes.node());
  for (const auto& [label, part] : labelled) fields.push_back({graph.add_string(label), part});
  return graph.add_record(fields);
}

}  // namespace

Draft::Draft(Engine& engine, const nlohmann::json& info, bool with_host)
    : fields_(document_fields(*graph_, format_version)) {
  expect_known_layout();
  Graph& graph = *graph_;
  const auto field = [&](std::string_view key, Datum value) { return Field{graph.intern(key), value}; };
  const Manifest& manifest = engine.program->manifest();
  fields_.insert(
      fields_.end(),
      {field("game", graph.add_string(manifest.name)), field("version", Datum::of_integer(manifest.version)),
       field("tick", Datum::of_integer(engine.tick)), field("random", add_random(graph, engine.random)),
       field("info", add_json(graph, info))});
  if (with_host && engine.options().save_host)
    fields_.push_back(field("host", add_json(graph, engine.options().save_host())));
  for (const auto& state : engine.stack) {
    state->forget_texts();
    StateCapture captured = state->capture(graph);
    const SavedCode code = SavedCode::of(captured.origins);
    outline_.add_state(graph, captured, state->catalog, *state->runtime->program);
    const bool has_tasks = !graph.items(captured.tasks.node()).empty();
    // The list and its entries are only structure.
    captured.origins.stamps[captured.tasks.node() - captured.origins.first] = 0;
    for (const Datum entry : graph.items(captured.tasks.node()))
      captured.origins.stamps[entry.node() - captured.origins.first] = 0;
    parts_.push_back({{field("name", graph.add_string(state->runtime->name)),
                       field("globals", captured.roots[globals_root].value),
                       field("shared", captured.roots[shared_root].value),
                       field("seeds", add_seeds(graph, state->runtime->boot_notes.seeds)),
                       {Tag::tasks, has_tasks ? captured.tasks : Datum()}},
                      {field("tick", Datum::of_integer(state->boot_tick)),
                       field("random", add_random(graph, state->boot_random)),
                       field("requires", add_texts(graph, state->boot_modules))},
                      std::move(captured.origins),
                      std::move(captured.roots),
                      captured.stand_ins,
                      state->baseline});
    code.write(graph, parts_.back().fields);
  }
}

Snapshot Draft::finish() {
  Graph& graph = *graph_;
  std::vector<Datum> states;
  std::uint32_t last_rank = 0;
  for (std::size_t i = 1; i < parts_.size(); ++i) {
    const Datum removed = list_removed_fields(graph, parts_[i - 1].roots, parts_[i].roots);
    parts_[i].fields.push_back({graph.intern("removed"), removed});
  }
  for (Part& part : std::exchange(parts_, {})) {
    const std::vector<Datum> missing_parts = unmask_stand_ins(graph, part.stand_ins, part.origins);
    const Difference difference = name_boot_objects(graph, part.origins, *part.baseline, last_rank);
    part.boot.push_back({graph.intern("tables"), difference.notes});
    part.fields.insert(part.fields.end(),
                       {{Tag::boot, graph.add_record(part.boot)},
                        {Tag::changes, with_parts(graph, difference.changes, missing_parts)},
                        {graph.intern("untouched"), difference.untouched},
                        {Tag::functions, difference.functions},
                        {graph.intern("aliases"), difference.aliases}});
    states.push_back(graph.add_record(part.fields));
    for (const FunctionCode* code : difference.codes) outline_.add_function(*code);
    for (const std::string& root : difference.roots) outline_.add_root(root);
  }
  fields_.push_back({graph.intern("outline"), outline_.write(graph)});
  fields_.push_back({graph.intern("states"), graph.add_list(states)});
  graph.root = graph.add_record(fields_);
  refuse_unsavable(graph);
  return Snapshot(std::move(graph_));
}

}  // namespace moonstate::detail
