#include "realm/load/staged_state.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "base/printable.hpp"
#include "document/keys.hpp"
#include "document/sections.hpp"
#include "merge/inferred_renames.hpp"
#include "merge/late_merge.hpp"
#include "merge/missed_set_ups.hpp"
#include "merge/new_upvalues.hpp"
#include "merge/shelving.hpp"
#include "plan/rename_offers.hpp"
#include "plan/stand_ins.hpp"
#include "realm/host_undo.hpp"
#include "realm/load/late_modules.hpp"
#include "vm/layout/collector_pause.hpp"

namespace moonstate::detail {
namespace {

/// It is given what it had the first time, less the files that a patch has removed.
BootTerms terms_of_boot(const SavedGame& game, std::size_t index) {
  const BootRecord& first = game.states()[index].boot;
  const SavedOutline& outline = game.outline(index);
  BootTerms terms{{}, true, {.seeds = first.seeds}};
  std::ranges::copy_if(first.required, std::back_inserter(terms.modules), [&](const std::string& file) {
    return file.ends_with(".lua") && outline.today.file(file);
  });
  terms.notes.is_new_file = [&outline](std::string_view file) { return outline.lacks(file); };
  terms.notes.names_chunk = [&game](std::string_view start) { return game.names_chunk(start); };
  return terms;
}

std::set<std::string> files_of(const Boot& boot) {
  const Graph& graph = boot.baseline->graph();
  std::set<std::string> files = boot.files_run_by_path;
  for (const Datum record : graph.values(boot.baseline->root(root::modules)))
    files.emplace(graph.text_or_empty(graph.get(record, key::file)));
  return files;
}

void note_former_names(const DataRenames& renames, SourceChange& source) {
  for (const auto names : {&DataRenames::globals, &DataRenames::fields}) {
    for (const auto& [from, to] : renames.*names) source.former_names[to] = from;
  }
  for (const auto& [from, to] : renames.locals)
    source.former_names[std::string(root::name_of_local(to))] = root::name_of_local(from);
}

void report_renames(const DataRenames& renames, std::string_view state, LoadReport& report) {
  for (const auto names :
       {&DataRenames::globals, &DataRenames::locals, &DataRenames::fields, &DataRenames::ids}) {
    for (const auto& [from, to] : renames.*names)
      report.followed.push_back(fmt::format("{}: '{}' is renamed to '{}'", state, from, to));
  }
}

/// Only those whose old names pass the test.
DataRenames filtered(DataRenames renames, const std::function<bool(const std::string&)>& counts) {
  for (const auto names : {&DataRenames::globals, &DataRenames::fields})
    std::erase_if(renames.*names, [&](const auto& entry) { return !counts(entry.first); });
  renames.events.clear();
  return renames;
}

}  // namespace

StagedState::StagedState(LoadSite& site, const SavedGame& game, std::size_t index, LoadTerms terms,
                         LoadReport& report)
    : realm(site.boot(game.states()[index], terms_of_boot(game, index))),
      site_(site),
      game_(game),
      index_(index),
      terms_(std::move(terms)),
      report_(report) {
  realm->take_code(record().code);
  realm->read_names();
}

std::set<std::string> StagedState::added_files() const {
  std::set<std::string> files = files_of(realm->boot.value());
  std::erase_if(files, [&](const std::string& file) {
    return !terms_.outline->lacks(file) || !terms_.outline->today.file(file);
  });
  return files;
}

std::vector<Problem> StagedState::prepare(bool has_new_version, MergeTerms terms,
                                          std::vector<const SourceChange*> sources_below) {
  sources_below_ = std::move(sources_below);
  const HeapHeadroom headroom(realm->runtime->vm.heap());
  merge_terms_ = std::move(terms);
  saved_ = game_.open(index_, realm->boot.value(), realm->catalog, terms_, report_, joins_);
  filler_.emplace(site_, *realm, *saved_);
  if (report_.patch && game_.states().size() > 1) loans.as_saved = list_loans(*saved_);

  std::vector<Problem> refusals;
  if (has_new_version || game_.has_changed_files(index_) || !game_.is_whole() || !added_files().empty()) {
    refusals = take_patch();
  } else {
    take_as_saved();
  }
  Plan& plan = filler().plan_first_load();
  std::ranges::move(plan.refusals, std::back_inserter(refusals));
  append(report_, std::move(plan.report));
  std::ranges::move(std::exchange(saved_->functions.notes, {}), std::back_inserter(report_.noted));
  return refusals;
}

void StagedState::take_as_saved() {
  bool has_same_data = true;
  NodeLinks partners = pair_unchanged(*saved_, realm->boot.value(), has_same_data);
  filler().keep_baseline(std::move(partners), std::make_shared<Basis>(saved_->baseline, record().boot));
  if (!has_same_data && !record().boot.has_read_chance && !record().boot.has_read_outside)
    report_.noted.push_back(
        fmt::format("the scripts of '{}' are unchanged, but its boot has left other data than for the "
                    "save; a patch to such data arrives only with a new version",
                    record().name));
}

std::vector<Problem> StagedState::take_patch() {
  const Boot& boot = realm->boot.value();
  expect_readable_files();
  returned_scripts = track_absent_scripts(*saved_, boot.baseline->roots());
  note_new_scripts();
  note_former_names(game_.data_renames(index_, 0),
                    source_.emplace(*terms_.outline, files_of(boot), record().name));
  learn_chance();
  bring_back_functions(saved_->graph, saved_->table_at_root(root::stand_ins), saved_->functions);
  recall_modules_of_boot(*saved_, *boot.baseline);

  Merged merged = merge_with_boot();
  doubt_new_host_objects(merged);
  merge_terms_.added = std::move(merged.added);
  std::set<std::string, std::less<>> repeated_files = saved_->record.code.repeated_files;
  repeated_files.insert(boot.origins.repeated_files.begin(), boot.origins.repeated_files.end());
  supply_new_upvalues(*saved_, source(), repeated_files);
  if (saved_->record.value.is_nil())
    changed_modules =
        find_changed_modules(*saved_, merged.orphaned_modules, source(), !report_.followed.empty());
  for (const ModuleRecord& module : changed_modules) filler().expect_new_locals(module.file);
  filler().take_new_baseline(merged);
  return std::move(merged.refusals);
}

/// The merge would take a file without an outline for one that says nothing.
void StagedState::expect_readable_files() const {
  for (const auto& [path, code] : realm->catalog.files()) {
    const auto file = terms_.outline->today.file(path);
    if (!file || !terms_.outline->has_changed(path) || code->functions.empty() || file->failure().empty())
      continue;
    if (realm->runtime->program->text(path)->starts_with(LUA_SIGNATURE))
      fail(Code::function_gone,
           "{} is bytecode and has changed; to follow patches, ship the file that `moonstate outline` writes",
           path);
    fail(Code::script_error, "{}: Lua compiles it, but moonstate cannot read it to follow a patch: {}", path,
         file->failure());
  }
}

/// Where the patched boot has done other things to the host, `load_host` undoes those. A new object may then
/// stand for nothing, or for another's entity.
void StagedState::doubt_new_host_objects(const Merged& merged) {
  const auto host_after = [](const Baseline& boot) {
    const NodeId engine = boot.root(root::engine);
    return engine == no_node
               ? ""
               : boot.graph().text_or_empty(boot.graph().get(Datum::of_node(engine), key::host_after_boot));
  };
  if (!saved_->baseline || host_after(*saved_->baseline).empty() ||
      host_after(*saved_->baseline) == host_after(*realm->boot.value().baseline))
    return;
  saved_->set_paths();
  const Graph& graph = saved_->graph;
  PathFinder paths(graph);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!merged.is_imported[id] || !graph.has(id, Tag::data)) continue;
    const std::string path = paths.path_to(id);
    const std::string fix = fmt::format("make it again in {}", lua_migration_file(terms_));
    saved_->lost_records[id] = {
        Code::host_mismatch,
        path,
        "",
        0,
        fmt::format("{} is a new {} that boot makes, which the host's data in the save does not know; {}",
                    path, printable(graph.text_or_empty(graph.get(Datum::of_node(id), Tag::type))), fix),
        fix};
  }
}

/// What a new script would have done in a new game.
void StagedState::note_new_scripts() const {
  const Baseline& boot = *realm->boot.value().baseline;
  for (const ScriptFile& script : realm->runtime->scripts) {
    const NodeId environment = boot.root(script.file);
    if (terms_.outline->lacks(script.file) && !returned_scripts.contains(script.file) &&
        environment != no_node && boot.graph().find_slot(environment, "enter"))
      report_.not_arrived.push_back(
          script.file + ": a new script's `enter` does not run; it can set itself up in `loaded`");
  }
}

void StagedState::learn_chance() {
  constexpr std::int64_t further_boots = 4;
  const BootRecord& then = record().boot;
  const BootRecord& now = realm->boot_record;
  is_repeatable_ = !then.has_read_outside && !now.has_read_outside &&
                   (now.has_read_chance ? site_.boots_anew() : !then.has_read_chance);
  if (!is_repeatable_ || !now.has_read_chance || !source().is_known()) return;

  const HostUndo undo(site_.options());
  std::vector<std::shared_ptr<const Baseline>> others;
  for (std::int64_t variation = 1; is_repeatable_ && variation <= further_boots; ++variation) {
    StateRecord other = record();
    other.boot.random =
        Random::seeded(Random::from_text(then.random).next(), static_cast<std::uint64_t>(variation))
            .to_text();
    BootTerms terms = terms_of_boot(game_, index_);
    terms.notes.variation = variation;
    try {
      others.push_back(site_.boot(other, std::move(terms))->basis->baseline);
    } catch (const ScriptError& error) {
      if (is_lack_of_memory(error)) throw;
      is_repeatable_ = false;
    }
  }
  chance_ = Chance(*realm->boot.value().baseline, others);
}

Merged StagedState::merge_with_boot() {
  std::vector<Join> joins;
  if (!merge_terms_.is_before_migrations) {
    // A version's Lua may have joined them by now.
    const auto is_open = [&](const std::string& name) {
      return std::ranges::count(joins_, name, &Join::from) != 0;
    };
    joins = rename_data(*saved_, filtered(game_.data_renames(index_, 0), is_open));
    const DataRenames inferred = infer_renames(*saved_, source());
    std::ranges::move(rename_data(*saved_, inferred), std::back_inserter(joins));
    note_former_names(inferred, source_.value());
    report_renames(inferred, record().name, report_);
  }
  const Boot& boot = realm->boot.value();
  const NewBoot fresh{
      {boot.baseline->graph(), boot.baseline->roots()}, boot.origins, boot.pins, chance_, is_repeatable_};
  Merged merged = merge(*saved_, fresh, source(), merge_terms_, report_);

  std::ranges::move(merged.lacks, std::back_inserter(lacks));
  for (Join& join : joins) merged.refusals.push_back(std::move(join.problem));
  std::vector<const SourceChange*> sources = {&source()};
  sources.insert(sources.end(), sources_below_.begin(), sources_below_.end());
  for (const SourceChange* each : sources) {
    if (!merge_terms_.is_before_migrations && merged.refusals.empty())
      merged.refusals = give_missed_set_ups(*saved_, *each, merged.partners, merge_terms_.removed, report_);
  }
  return merged;
}

std::map<NodeId, Problem> StagedState::stand_ins() const {
  std::map<NodeId, Problem> all = filler_.value().lost_functions;
  all.insert(saved_->lost_records.begin(), saved_->lost_records.end());
  return all;
}

void StagedState::apply() {
  if (merge_terms_.is_before_migrations && site_.boots_anew()) realm->keep_boot_objects();
  filler().load_first();
}

void StagedState::read_back() {
  const CollectorPause pause(realm->L());
  filler().read_back();
}

void StagedState::edit(const std::function<void(Present&)>& change) {
  const CollectorPause pause(realm->L());
  const HeapHeadroom headroom(realm->runtime->vm.heap());
  Present present = filler().read_back();
  change(present);
  filler().load_again(present, report_);
}

void StagedState::with_names_before(std::size_t step, const std::function<void()>& work) {
  const DataRenames later = filtered(game_.data_renames(index_, step), [&](const std::string& name) {
    return std::ranges::count(joins_, name, &Join::from) == 0;
  });
  if (!later.is_empty()) edit([&](Present&) { rename_data(*saved_, later.reversed(), false); });
  work();
  if (!later.is_empty()) edit([&](Present&) { rename_data(*saved_, later, false); });
}

void StagedState::merge_after_migrations(std::string_view first_migration) {
  edit([&](Present& present) {
    note_missed_migration(*saved_, first_migration);
    merge_terms_.is_before_migrations = false;
    Merged merged = merge_with_boot();
    if (!merged.refusals.empty()) throw Error(std::move(merged.refusals));
    filler().take_new_baseline(merged, &present);
  });
}

void StagedState::end_merges() {
  if (site_.boots_anew()) realm->release_boot_objects();
}

std::vector<Problem> StagedState::find_lacks() {
  std::vector<Problem> problems;
  if (lacks.empty()) return problems;
  const NodeMap<bool> is_reached = filler().find_reachable();
  for (const Lack& lack : lacks) {
    if (std::ranges::any_of(lack.copies, [&](NodeId copy) {
          return is_reached[copy] && !saved_->graph.find_slot(copy, lack.key);
        }))
      problems.push_back(lack.problem);
  }
  return problems;
}

std::vector<Problem> StagedState::find_reachable_stand_ins(bool has_migrated) {
  const std::map<NodeId, Problem> causes = stand_ins();
  std::vector<Problem> problems;
  if (causes.empty()) return problems;
  const NodeMap<bool> is_reached = filler().find_reachable();
  std::set<std::string_view> listed;
  std::optional<PathFinder> paths;
  for (const auto& [id, problem] : causes) {
    if (!is_reached[id] || !listed.insert(problem.message).second) continue;
    problems.push_back(problem);
    if (!has_migrated) continue;
    if (!paths) {
      read_back();
      Roots in_sight = saved_->roots;
      std::erase_if(in_sight, [](const auto& entry) { return root::is_out_of_sight(entry.first); });
      saved_->set_paths();
      set_sections(saved_->graph, saved_->self, in_sight);
      paths.emplace(saved_->graph);
    }
    if (const std::string holder = paths->path_to(id); !holder.empty() && holder != problem.path)
      problems.back().message =
          fmt::format("after the migrations, {} still holds this: {}", holder, problem.message);
  }
  return problems;
}

}  // namespace moonstate::detail
