#include "realm/save/save_job.hpp"

#include <utility>

#include "document/keys.hpp"
#include "document/loans.hpp"
#include "document/refusal.hpp"
#include "document/sections.hpp"
#include "graph/function_name.hpp"
#include "json/host_json.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {
namespace {

RunFiles list_known_files(Realm& state) {
  RunFiles files;
  for (const auto& entry : state.catalog.files()) files[entry.first];
  for (const std::string& path : state.basis->files) files[path];
  protect(state.L(), [&](lua_State* L) {
    for_each_entry(L, push_registry(L, Registry::runs), [&] { files[std::string(text_at(L, -2))]; });
    for_each_entry(L, push_registry(L, Registry::modules), [&] {
      if (!lua_istable(L, -1) || raw_field(L, -1, key::file) != LUA_TSTRING) return;
      std::string& module = files[std::string(text_at(L, -1))].module;
      if (module.empty() || text_at(L, -3) < module) module = text_at(L, -3);
    });
  });
  for (auto& [path, file] : files) {
    if (!is_loaded_text(path) && !path.starts_with("load#")) file.source = state.runtime->program->file(path);
  }
  std::erase_if(files, [](const auto& entry) { return !entry.second.source; });
  return files;
}

}  // namespace

SaveJob::SaveJob(const World& world, const Program& program, std::span<const std::shared_ptr<Realm>> states,
                 const nlohmann::json& info, Scope scope, const std::shared_ptr<HeapBuffers>& buffers)
    : scope_(scope),
      header_{program.manifest().name, program.manifest().version, world.tick, world.random.to_text(),
              add_json(graph_, info)} {
  expect_known_layout();
  if (scope == Scope::everything && world.options().save_host)
    header_.host = add_json(graph_, world.options().save_host());
  for (const auto& state : states) add_state(*state, buffers);
}

void SaveJob::add_state(Realm& state, const std::shared_ptr<HeapBuffers>& buffers) {
  if (scope_ != Scope::value) state.refuse_unseen_changes();
  Part& part = parts_.emplace_back(Part{state.runtime->name, state.basis});
  if (std::optional<CopyTerms> terms = buffers ? state.prepare_copy() : std::nullopt) {
    part.copy = std::make_unique<RealmCopy>(state, std::move(*terms), buffers);
    part.files = list_known_files(state);
    return;
  }
  state.forget_texts();
  StateCapture captured =
      scope_ == Scope::value ? state.capture(graph_, Reach::values, 1) : state.capture(graph_);
  part.files = list_known_files(state);
  add_capture(part, std::move(captured));
}

void SaveJob::add_capture(Part& part, StateCapture captured) {
  // A load compiles more files than play has, and must not change the next save by that.
  std::set<std::string_view> used(captured.files_run_by_path.begin(), captured.files_run_by_path.end());
  const FunctionCode* last = nullptr;
  for (const Origins::Closure& closure : captured.origins.closures) {
    if (std::exchange(last, closure.code) != closure.code) used.insert(closure.code->file);
  }
  std::erase_if(part.files, [&](const auto& entry) {
    return entry.second.module.empty() && !used.contains(entry.first) &&
           !part.basis->files.contains(entry.first);
  });
  waits_.add_state(captured.origins, part.files);
  part.code = Realm::code_of(captured.origins);
  part.captured = std::move(captured);
}

StateRecord SaveJob::record_of(const Part& part) {
  const StateCapture& captured = part.captured;
  StateRecord record{part.name, part.basis->record, part.code};
  if (scope_ == Scope::value) {
    record.globals = graph_.add_record({});
    record.shared = graph_.add_record({});
    record.value = graph_.add_list(captured.extras);
    return record;
  }
  const auto root_of = [&](std::string_view label) {
    const auto found = captured.roots.find(label);
    return found == captured.roots.end() ? Datum() : found->second;
  };
  record.globals = root_of(root::globals);
  record.shared = root_of(root::shared);
  record.kept = root_of(root::kept);
  if (!graph_.items(captured.tasks.node()).empty()) record.tasks = captured.tasks;
  return record;
}

void SaveJob::refuse_unsavable_states() {
  if (!has_refused_nodes(graph_)) return;
  std::vector<Datum> states;
  for (Part& part : parts_) {
    Roots roots = scope_ == Scope::value ? Roots() : part.captured.roots;
    if (scope_ != Scope::value) roots.merge(find_file_locals(graph_, part.captured.origins));
    set_sections(graph_, states.emplace_back(record_of(part).write(graph_)), roots);
  }
  Document::set_root(graph_, header_, states);
  refuse_unsavable(graph_);
}

Changes SaveJob::fold_state(Part& part, std::uint32_t& last_rank) {
  const Origins& origins = part.captured.origins;
  const Baseline& baseline = *part.basis->baseline;
  std::vector<NodeId> boots = part.basis->find_boot_nodes(graph_, origins);
  std::vector<NodeId> of_play;
  of_play.reserve(boots.size());
  for (NodeId id = origins.first; id < origins.end(); ++id) {
    if (boots[id - origins.first] == no_node && origins.stamp(id) != 0 && !origins.object(id).is_cell())
      of_play.push_back(id);
  }
  rank_by_age(graph_, origins, of_play, last_rank);
  for (const NodeId id : origins.opaque) {
    const NodeId boot = std::exchange(boots[id - origins.first], no_node);
    if (boot != no_node)
      graph_.define(id, {}, std::array{Field{Tag::boot, Datum::of_integer(baseline.rank_of(boot))}});
  }
  return fold(graph_, origins.first, boots, baseline);
}

Snapshot SaveJob::finish() {
  for (Part& part : parts_) {
    if (part.copy) add_capture(part, part.copy->capture(graph_));
  }
  refuse_unsavable_states();
  std::vector<Datum> states;
  std::vector<Document::Program> programs;
  std::uint32_t last_rank = 0;
  for (Part& part : parts_) {
    StateRecord record = record_of(part);
    for (const auto& [label, packed] :
         {std::pair(root::lent, &record.lent), {root::borrowed, &record.borrowed}}) {
      const auto list = part.captured.roots.find(label);
      if (list != part.captured.roots.end()) *packed = pack_loans(graph_, record.shared, list->second.node());
    }
    record.changes = fold_state(part, last_rank);
    states.push_back(record.write(graph_));
    programs.push_back({part.basis->baseline, part.basis->sources(part.files)});
  }
  parts_.clear();
  Document::set_root(graph_, header_, states, {waits_.write(graph_)});
  return Snapshot(Document(std::move(graph_), std::move(programs)));
}

}  // namespace moonstate::detail
