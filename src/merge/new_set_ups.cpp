#include "merge/new_set_ups.hpp"

#include <algorithm>
#include <utility>

#include "document/keys.hpp"
#include "document/outline_text.hpp"
#include "graph/content.hpp"
#include "graph/walk.hpp"
#include "syntax/place_matching.hpp"

namespace moonstate::detail {
namespace {

bool is_named(const FunctionOutline& function, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, own_name(function)) != 0;
}

/// The step of today's function at which a frame waits; 0 if that cannot be told.
std::size_t waiting_step(const Graph& graph, Datum frame, const FunctionOutline& function) {
  const Datum waits = outline_entry(graph, graph.get(frame, key::function), key::waits);
  const Datum at = graph.get(frame, key::at);
  const Datum step = graph.get(
      graph.get(graph.get(waits, key::at), std::to_string(at.is(Kind::integer) ? at.integer() : -1)),
      key::step);
  const std::vector<Step> steps = read_steps(graph.text_or_empty(graph.get(waits, key::steps)));
  if (!step.is(Kind::integer) || step.bits() >= steps.size()) return 0;
  const PlaceMatching::Place place = PlaceMatching(steps, function).find_place(step.bits());
  return place.obstacle.empty() ? place.step : 0;
}

}  // namespace

NewSetUps::NewSetUps(SavedState& state, const SourceChange& source) : state_(state), source_(source) {
  const SavedOutline& outline = source.outline;
  std::set<std::string> paths = source.running;
  for (std::string& path : outline.files()) paths.insert(std::move(path));
  const auto is_patched = [&](const std::string& path) {
    return outline.has_changed(path) || outline.lacks(path);
  };
  for (const std::string& path : paths) {
    if (is_patched(path)) add_file(path);
  }
  if (std::ranges::none_of(sites_, &Site::has_changed)) {
    sites_.clear();
    return;
  }
  for (const std::string& path : paths) {
    if (!is_patched(path)) add_file(path);
  }
  for (const std::string& path : outline.today.paths()) {
    const auto file =
        paths.contains(path) || path.starts_with("migrations/") ? nullptr : outline.today.file(path);
    if (file && !file->outline().empty()) other_files_.push_back({path, file, file->syntax()});
  }
  find_uses();
  find_roles();
  find_changed_fields();
}

void NewSetUps::add_file(const std::string& path) {
  const auto source = source_.outline.today.file(path);
  if (!source || source->outline().empty()) return;
  const File& file = files_.emplace_back(File{path, source, source->syntax()});
  const std::size_t first = sites_.size();
  for (Subject& subject : find_subjects(file.syntax)) {
    Site& site = sites_.emplace_back(Site{&file, std::move(subject), {}, {}, {}, {}});
    for (const SetUp& set_up : site.subject.set_ups) {
      const bool is_placed_anew = is_in_new_place(site, set_up);
      // An older format cannot tell, so there `find_uses` does.
      const bool is_new =
          is_placed_anew && (!source_.is_known() || source_.net_change(word_of_any(set_up)) > 0);
      (is_new ? site.news : site.olds).push_back(set_up);
      if (is_placed_anew && !is_new) site.moved.push_back(set_up);
    }
  }
  if (source_.is_known() && source_.outline.has_changed(path))
    find_method_calls(file, std::span(sites_).subspan(first));
}

void NewSetUps::find_method_calls(const File& file, std::span<Site> sites) const {
  const std::vector<Token>& tokens = file.syntax.tokens;
  const auto class_of = [&](std::size_t function) {
    const std::string_view name = file.source->outline()[function].signs.name;
    return name.substr(0, name.find_last_of(".:"));
  };
  std::multimap<std::pair<std::string_view, std::string_view>, const Token*> calls;
  for (std::size_t at = 0; at + 4 < tokens.size(); ++at) {
    const FileSyntax::Place& place = file.syntax.places[at];
    if (tokens[at].is("self") && tokens[at + 1].is(".") && tokens[at + 3].is(":") &&
        source_.is_edited(file.path, place.function))
      calls.insert({{class_of(place.function), tokens[at + 2].text}, &tokens[at + 4]});
  }
  for (Site& site : calls.empty() ? std::span<Site>() : sites) {
    for (const SetUp& set_up : site.olds) {
      auto [call, end] = calls.equal_range({class_of(site.subject.function), set_up.name});
      for (; call != end && source_.is_edited(file.path, site.subject.function); ++call)
        site.method_calls.push_back({set_up, call->second});
    }
  }
}

bool NewSetUps::is_in_new_place(const Site& site, const SetUp& set_up) const {
  if (!source_.outline.has_changed(site.file->path) && !source_.outline.lacks(site.file->path)) return false;
  return !source_.is_known() ||
         (!source_.had_literal(word_of(site.file->source->outline(), site.subject, set_up)) &&
          !source_.former_names.contains(set_up.name));
}

void NewSetUps::find_uses() {
  std::set<std::string_view> names;
  for (const Site& site : sites_) {
    for (const SetUp& set_up : site.news.empty() ? site.moved : site.subject.set_ups)
      names.insert(set_up.name);
  }
  for (const auto* files : {&files_, &other_files_}) {
    for (const File& file : *files) {
      // Another state has globals of its own, but may be handed any object.
      const bool is_of_other_state = files == &other_files_ && file.path.starts_with("states/") &&
                                     std::ranges::count(file.path, '/') == 2;
      for (const NilUse& use : find_nil_uses(file.syntax, names)) {
        const FileSyntax::Role role = file.syntax.places[use.token].role;
        // No object has a class of a file that is yet to run.
        const bool is_of_own_class = role == FileSyntax::field && file.syntax.tokens[use.token - 1].is(".") &&
                                     file.syntax.tokens[use.token - 2].is("self");
        if (files == &files_ || (role == FileSyntax::field && (!is_of_own_class || is_of_other_state)) ||
            (role == FileSyntax::global && !is_of_other_state))
          uses_[{role, file.syntax.tokens[use.token].text}].push_back({use, &file});
      }
    }
  }
  if (source_.is_known()) return;
  // Without the old words, a name is new if the save has it nowhere and no function could have removed it.
  std::set<std::string_view> saved;
  for (ShapeId shape = 0; shape < state_.graph.shape_count(); ++shape) {
    for (const Datum key : state_.graph.shape_keys(shape)) saved.insert(state_.graph.text_or_empty(key));
  }
  for (Site& site : sites_) {
    for (const SetUp& set_up : std::exchange(site.news, {})) {
      const bool is_old = saved.contains(set_up.name) || can_bear_nil_somewhere(set_up);
      (is_old ? site.olds : site.news).push_back(set_up);
    }
  }
}

std::map<FunctionKey, std::size_t> NewSetUps::find_started() const {
  const Graph& graph = state_.graph;
  std::map<std::string_view, const File*> by_path;
  for (const File& file : files_) by_path[file.path] = &file;
  const auto key_of = [&](Datum closure) {
    const FunctionCode* code =
        is_closure(graph, closure) ? state_.functions.find(closure.node()).code : nullptr;
    const File* file = code == nullptr ? nullptr : by_path[code->file];
    return file == nullptr || code->index >= file->source->outline().size() ? FunctionKey()
                                                                            : FunctionKey(file, code->index);
  };
  std::map<FunctionKey, std::size_t> started;
  std::set<std::pair<FunctionKey, std::uint64_t>> met;
  for (const NodeId id : state_.list_nodes()) {
    for (const auto [place, frame] : graph.entries(graph.get(Datum::of_node(id), Tag::frames))) {
      const FunctionKey function = key_of(graph.get(frame, key::function));
      if (function.first == nullptr || !met.emplace(function, graph.get(frame, key::at).bits()).second)
        continue;
      std::size_t& step = started[function];
      step = std::max(step, waiting_step(graph, frame, function.first->source->outline()[function.second]));
    }
  }
  for (const auto& [label, table] : state_.roots) {
    const FunctionKey enter = label == root::globals || root::is_environment(label)
                                  ? key_of(graph.get(table, "enter"))
                                  : FunctionKey();
    if (enter.first != nullptr) started.emplace(enter, to_its_end);
  }
  return started;
}

void NewSetUps::find_roles() {
  std::map<FunctionKey, std::size_t> started = find_started();
  std::map<FunctionKey, std::size_t> constructors, repeating;
  std::set<FunctionKey> makers;
  for (const Site& site : sites_) {
    if (site.subject.has_metatable) makers.emplace(site.file, site.subject.function);
  }
  for (const File& file : files_) {
    const Outline& outline = file.source->outline();
    for (std::size_t index = 1; index < outline.size(); ++index) {
      if (makers.contains({&file, index}) ||
          is_named(outline[index], {"new", "init", "_init", "__init", "initialize", "constructor", "ctor"}))
        constructors.emplace(FunctionKey(&file, index), to_its_end);
      if (is_named(outline[index], {"update", "draw"}))
        repeating.emplace(FunctionKey(&file, index), to_its_end);
      if (own_name(outline[index]) == "loaded" ||
          (own_name(outline[index]) == "reloaded" && state_.functions.terms().is_reload))
        run_on_load_.emplace(FunctionKey(&file, index), to_its_end);
    }
  }
  const CallGraph calls(files_, source_.usage());
  CallGraph::Functions making = constructors;
  std::erase_if(making, [&](const auto& entry) {
    return !makers.contains(entry.first) &&
           own_name(entry.first.first->source->outline()[entry.first.second]) != "new";
  });
  calls.add_callees(run_on_load_, CallGraph::Calls::possible, making);
  calls.add_callees(started, CallGraph::Calls::sure);
  calls.add_callees(constructors, CallGraph::Calls::sure_on_self);
  calls.add_callees(repeating, CallGraph::Calls::sure, making);
  for (Site& site : sites_) {
    const FunctionKey function(site.file, site.subject.function);
    // Where a function makes the object, its own `self` is the class.
    site.is_constructor = site.subject.role == FileSyntax::inner_local &&
                          (site.subject.kind != Subject::Kind::made || site.subject.path.size() > 1) &&
                          constructors.contains(function) && !makers.contains(function);
    site.has_run_to = started.contains(function) ? started[function] : 0;
    // What each tick sets needs no help.
    if (repeating.contains(function) && site.has_run_to == 0 && !site.is_constructor &&
        site.subject.kind != Subject::Kind::made) {
      site.news.clear();
      site.moved.clear();
    }
  }
}

void NewSetUps::find_changed_fields() {
  std::set<std::pair<const File*, std::size_t>> births;
  for (const Site& site : sites_) {
    for (const SetUp& set_up : site.subject.set_ups) {
      if (site.is_constructor || site.subject.kind == Subject::Kind::made)
        births.emplace(site.file, set_up.token);
    }
  }
  for (const File& file : files_) {
    for (const FileSyntax::Assignment& assignment : file.syntax.assignments) {
      const std::size_t last = assignment.target.end - 1;
      if (!assignment.is_in_constructor && last != assignment.target.first && !births.contains({&file, last}))
        changed_fields_.insert(file.syntax.last_name(assignment.target));
    }
  }
}

bool NewSetUps::add_the_same(const Site& a, const Site& b) {
  const auto tokens_of = [](const Site& site, const SetUp& set_up) {
    return std::span(site.file->syntax.tokens)
        .subspan(set_up.value.first, set_up.value.end - set_up.value.first);
  };
  return std::ranges::equal(a.news, b.news, [&](const SetUp& ours, const SetUp& theirs) {
    return ours.name == theirs.name &&
           std::ranges::equal(tokens_of(a, ours), tokens_of(b, theirs), {}, &Token::text, &Token::text);
  });
}

std::span<const NewSetUps::Use> NewSetUps::uses_of(const SetUp& set_up) const {
  const auto found = uses_.find({set_up.role, set_up.name});
  return found == uses_.end() ? std::span<const Use>() : found->second;
}

bool NewSetUps::is_read(const Site& site, const SetUp& set_up) const {
  const bool is_of_new_script =
      source_.outline.lacks(site.file->path) && state_.roots.contains(site.file->path);
  return std::ranges::any_of(uses_of(set_up), [&](const Use& use) {
    return use.kind != NilUse::Kind::assigns && (!is_of_new_script || use.file == site.file);
  });
}

bool NewSetUps::is_tasks_own_affair(const Site& site, const SetUp& set_up) const {
  return site.subject.kind == Subject::Kind::variables && site.has_run_to != 0 &&
         site.has_run_to != to_its_end && std::ranges::all_of(uses_of(set_up), [&](const Use& use) {
           return use.kind == NilUse::Kind::assigns ||
                  (use.kind == NilUse::Kind::bears && use.file == site.file &&
                   use.function() == site.subject.function);
         });
}

const NewSetUps::Use* NewSetUps::find_ending(const Site& site, const SetUp& set_up) const {
  const std::string_view start = site.file->syntax.tokens[set_up.value.first].text;
  const auto assigns = [](const Use& use) {
    return use.kind == NilUse::Kind::assigns && use.file->syntax.tokens[use.token + 1].is("=");
  };
  const bool bears_nil = find_failing_use(site, set_up) == nullptr;
  for (const Use& use : uses_of(set_up)) {
    if (!assigns(use) || use.value() == start) continue;
    const File& file = *use.file;
    // A nil is then a state that the new code knows, however that closure is run.
    if (use.value() == "nil" && bears_nil && file.source->outline()[use.function()].signs.parent > 0)
      return &use;
    if (!timers_.contains(&file)) timers_[&file] = find_timers(file.syntax, file.source->outline());
    const auto starts_it = [&](const Use& starter) {
      return starter.file == &file && assigns(starter) && starter.value() == start &&
             (timers_[&file][starter.function()].contains(use.function()) ||
              (starter.function() == use.function() &&
               is_goal_of_tween(file.syntax, use.token, file.syntax.tokens[starter.token - 2].text)));
    };
    if (std::ranges::any_of(uses_of(set_up), starts_it)) return &use;
  }
  return nullptr;
}

bool NewSetUps::is_assigned_again(const SetUp& set_up) const {
  return std::ranges::count_if(uses_of(set_up), [](const Use& use) {
           return use.kind == NilUse::Kind::assigns || use.kind == NilUse::Kind::steps;
         }) > 1;
}

bool NewSetUps::is_witness(const Site& site, const SetUp& set_up) const {
  return std::ranges::none_of(uses_of(set_up), [&](const Use& use) {
    return use.kind == NilUse::Kind::assigns &&
           (use.file != site.file || use.function() != site.subject.function);
  });
}

bool NewSetUps::can_bear_nil_somewhere(const SetUp& set_up) const {
  return std::ranges::any_of(uses_of(set_up), [](const Use& use) { return use.kind == NilUse::Kind::bears; });
}

const NewSetUps::Use* NewSetUps::find_failing_use(const Site& site, const SetUp& set_up) const {
  for (const Use& use : uses_of(set_up)) {
    const bool is_after_wait = use.file == site.file && use.function() == site.subject.function &&
                               site.has_run_to != 0 &&
                               use.file->syntax.places[use.token].step > site.has_run_to;
    if (use.kind != NilUse::Kind::fails && (use.kind != NilUse::Kind::fails_unless_set || !is_after_wait))
      continue;
    // An old use of that name was for other objects.
    if (source_.is_edited(use.file->path, use.function())) return &use;
  }
  return nullptr;
}

bool NewSetUps::is_set_on_load(const Site& site, const SetUp& set_up) const {
  return std::ranges::any_of(uses_of(set_up), [&](const Use& use) {
    // That `loaded` makes new objects does nothing for the old ones.
    const bool is_of_new_object = use.file == site.file && use.token == set_up.token &&
                                  (site.is_constructor || site.subject.kind == Subject::Kind::made);
    return (use.kind == NilUse::Kind::assigns || use.kind == NilUse::Kind::steps) && !is_of_new_object &&
           run_on_load_.contains({use.file, use.function()});
  });
}

bool NewSetUps::is_changed_later(const Site& site, const SetUp& set_up) {
  const FileSyntax& syntax = site.file->syntax;
  const bool is_table = syntax.tokens[set_up.value.first].is("{");
  for (std::size_t at = set_up.value.end;
       !site.subject.path.empty() || site.subject.kind == Subject::Kind::variables; ++at) {
    const FileSyntax::Place& place = syntax.places[at];
    if (syntax.tokens[at].kind == Token::Kind::end || place.function < site.subject.function) break;
    if (place.function != site.subject.function) continue;
    if (syntax.tokens[at].is("end") && place.step == site.function().steps.size()) break;
    if (site.has_run_to != 0 && site.subject.kind != Subject::Kind::made && place.step > site.has_run_to)
      break;
    const bool is_own = syntax.tokens[at].is(set_up.name) && place.role == set_up.role &&
                        (set_up.role != FileSyntax::field || syntax.tokens[at - 1].is("."));
    if (is_own && (is_table || syntax.tokens[at + 1].is("="))) return true;
  }
  return false;
}

}  // namespace moonstate::detail
