#include "realm/save/save_job.hpp"

#include "document/old_loans.hpp"
#include "game/shared_defaults.hpp"
#include "graph/path.hpp"
#include "graph/refusal.hpp"
#include "json/host_json.hpp"
#include "plan/stand_ins.hpp"
#include "realm/saved_code.hpp"
#include "upgrade/name/name.hpp"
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

SaveJob::SaveJob(const World& world, const Program& program, std::span<const std::shared_ptr<Realm>> states,
                 const nlohmann::json& info, Scope scope, const std::shared_ptr<HeapBuffers>& buffers)
    : scope_(scope), fields_(document_fields(*graph_, format_version)) {
  expect_known_layout();
  Graph& graph = *graph_;
  const auto field = [&](std::string_view key, Datum value) { return Field{graph.intern(key), value}; };
  const Manifest& manifest = program.manifest();
  fields_.insert(
      fields_.end(),
      {field("game", graph.add_string(manifest.name)), field("version", Datum::of_integer(manifest.version)),
       field("tick", Datum::of_integer(world.tick)), field("random", add_random(graph, world.random)),
       field("info", add_json(graph, info))});
  if ((scope == Scope::everything || scope == Scope::checksum) && world.options().save_host)
    fields_.push_back(field("host", add_json(graph, world.options().save_host())));
  for (const auto& state : states) add_state(*state, buffers);
}

void SaveJob::add_state(Realm& state, const std::shared_ptr<HeapBuffers>& buffers) {
  Graph& graph = *graph_;
  const auto field = [&](std::string_view key, Datum value) { return Field{graph.intern(key), value}; };
  Part& part = parts_.emplace_back();
  part.fields = {field("name", graph.add_string(state.runtime->name)),
                 field("seeds", add_seeds(graph, state.runtime->boot_notes.seeds))};
  part.boot = {field("tick", Datum::of_integer(state.boot_tick)),
               field("random", add_random(graph, state.boot_random)),
               field("requires", add_texts(graph, state.boot_modules))};
  state.describe_boot(graph, part.boot);
  part.baseline = state.baseline;
  if (buffers && RealmCopy::is_possible(state)) {
    part.copy = std::make_unique<RealmCopy>(state, buffers);
    return;
  }
  state.forget_texts();
  const bool is_for_value = scope_ == Scope::value;
  add_capture(part, state.capture(graph, is_for_value ? Reach::value : Reach::everything, is_for_value),
              state.catalog, *state.runtime->program);
}

void SaveJob::add_capture(Part& part, StateCapture captured, const CodeCatalog& catalog,
                          const SourceTree& sources) {
  Graph& graph = *graph_;
  const auto field = [&](std::string_view key, Datum value) { return Field{graph.intern(key), value}; };
  outline_.add_state(graph, captured, catalog, sources);
  SavedCode::of(captured.origins).write(graph, part.fields);
  if (scope_ == Scope::value) {
    part.fields.insert(part.fields.end(),
                       {field("globals", graph.add_record({})), field("shared", graph.add_record({})),
                        field("value", graph.add_list({&captured.extra, 1}))});
  } else {
    // The list and its entries are only structure.
    const auto tasks = graph.items(captured.tasks.node());
    captured.origins.stamps[captured.tasks.node() - captured.origins.first] = 0;
    for (const Datum entry : tasks) captured.origins.stamps[entry.node() - captured.origins.first] = 0;
    const auto kept = captured.roots.find(kept_root);
    part.fields.insert(part.fields.end(),
                       {field("globals", captured.roots[globals_root].value),
                        field("shared", captured.roots[shared_root].value),
                        field("kept", kept == captured.roots.end() ? Datum() : kept->second.value),
                        {Tag::tasks, tasks.empty() ? Datum() : captured.tasks}});
  }
  part.origins = std::move(captured.origins);
  part.roots = std::move(captured.roots);
  part.stand_ins = captured.stand_ins;
}

Snapshot SaveJob::finish() {
  Graph& graph = *graph_;
  for (Part& part : parts_) {
    if (!part.copy) continue;
    StateCapture captured = part.copy->capture(graph);
    add_capture(part, std::move(captured), *part.copy->code, *part.copy);
  }
  std::vector<Datum> states;
  std::uint32_t last_rank = 0;
  for (std::size_t i = 1; i < parts_.size(); ++i) {
    const Datum removed = list_removed_fields(graph, parts_[i - 1].roots, parts_[i].roots);
    parts_[i].fields.push_back({graph.intern("removed"), removed});
  }
  for (Part& part : std::exchange(parts_, {})) {
    const std::vector<Datum> missing_parts = unmask_stand_ins(graph, part.stand_ins, part.origins);
    const Difference difference =
        name_boot_objects(graph, part.origins, *part.baseline, last_rank, scope_ != Scope::checksum);
    part.boot.push_back({graph.intern("tables"), difference.notes});
    part.fields.insert(part.fields.end(),
                       {{Tag::boot, graph.add_record(part.boot)},
                        {Tag::changes, with_parts(graph, difference.changes, missing_parts)},
                        {graph.intern("untouched"), difference.untouched},
                        {graph.intern("reshaped"), difference.reshaped},
                        {Tag::functions, difference.functions},
                        {graph.intern("aliases"), difference.aliases}});
    states.push_back(graph.add_record(part.fields));
    for (const FunctionCode* code : difference.codes) outline_.add_function(*code);
    for (const std::string& root : difference.roots) outline_.add_root(root);
  }
  if (scope_ != Scope::checksum) fields_.push_back({graph.intern("outline"), outline_.write(graph)});
  fields_.push_back({graph.intern("states"), graph.add_list(states)});
  graph.root = graph.add_record(fields_);
  refuse_unsavable(graph);
  if (scope_ == Scope::everything) fold_loans(graph);
  return Snapshot(std::move(graph_));
}

}  // namespace moonstate::detail
