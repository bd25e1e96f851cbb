#include "upgrade/old_state.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <utility>

#include "document/keys.hpp"
#include "document/old_loans.hpp"
#include "document/sections.hpp"
#include "graph/content.hpp"
#include "graph/expect.hpp"
#include "graph/function_name.hpp"
#include "graph/path.hpp"
#include "graph/record_id.hpp"
#include "merge/module_records.hpp"
#include "plan/plan.hpp"
#include "plan/rename_offers.hpp"
#include "upgrade/identity/shortcuts.hpp"
#include "upgrade/old_late_modules.hpp"
#include "upgrade/untouched.hpp"

namespace moonstate::detail {
namespace {

std::vector<Datum> steps_of(const Graph& graph, Datum name) {
  return name.is_node() ? std::vector(graph.items(name.node()).begin(), graph.items(name.node()).end())
                        : std::vector{name};
}

void remove_tags(Graph& graph, NodeId id, std::initializer_list<Tag> tags) {
  std::vector<Field> fields = graph.fields(id);
  std::erase_if(fields, [&](const Field& field) {
    return field.key.is(Kind::tag) && std::ranges::count(tags, field.key.tag()) != 0;
  });
  graph.define(id, std::vector(graph.items(id).begin(), graph.items(id).end()), fields);
}

/// The objects that a save has as names and changes.
class NamedObjects {
 public:
  NamedObjects(OldState& old, LoadReport& report)
      : old_(old), state_(old.state), graph_(old.graph), report_(report) {
    Walk walk(graph_);
    walk.reach(state_.self);
    walk.visit_each([&](NodeId id) {
      for_each_child(graph_, id, [&](Edge, NodeId child) { walk.reach(child); });
      if (id != state_.self.node() && graph_.has(id, Tag::boot)) named_.push_back(id);
      if (graph_.has(id, Tag::fn)) closures_.push_back(id);
    });
    for (const NodeId id : closures_) {
      const Datum index =
          graph_.has(id, Tag::missing) ? Datum() : outline_entry(graph_, Datum::of_node(id), "saved");
      graph_.set_entries(id, std::array{Field{Tag::index, index}});
    }
  }

  void find() {
    PathFinder paths(graph_);
    for (const NodeId id : named_) {
      const bool is_cell = graph_.has(id, Tag::cell) || is_upvalue(id);
      const NameReader::Found found =
          comeback_of(graph_, id) == Comeback::never
              ? NameReader::Found()
              : old_.names.find(graph_.get(Datum::of_node(id), Tag::boot), is_cell);
      if (found.node != no_node && fits(id, found.node, is_cell)) {
        if (!old_.place(id, found.node)) doubles_.emplace_back(id, old_.places[found.node]);
        note_cleared_objects(id);
      } else if (!graph_.has(id, Tag::fn) || !has_only_file_locals(id)) {
        lost_.emplace(id, problem_of_name(old_, id, paths.path_to(id), found.is_ambiguous));
      }
    }
    place_moved_functions();
  }

  /// Once the boot is in the graph.
  void complete_all() {
    for (const NodeId id : named_) {
      if (state_.found[id] != no_node) complete_found(id);
    }
    for (const NodeId id : named_) remove_tags(graph_, id, {Tag::boot, Tag::length, Tag::cleared});
    join_doubles();
    state_.set_paths();
    Walk live(graph_);
    state_.reach_roots(live, true);
    live.follow_edges([](Edge, NodeId, bool) {});
    for (auto& [id, problem] : lost_) {
      if (live.has_reached(id)) {
        keep_lost(id, std::move(problem));
      } else if (is_change_[id]) {
        problem.message = fmt::format("the changes to {}, {}", names_[id],
                                      problem.message.substr(problem.message.find(", which") + 2));
        problem.code = Code::change_dropped;
        report_dropped(report_, std::move(problem));
      }
    }
  }

  void note_names() {
    for (const Field& change : graph_.entries(graph_.get(state_.self, Tag::changes))) {
      if (graph_.get(change.value, Tag::boot).is_nil()) fail_invalid("an entry of `$changes` has no `$boot`");
      is_change_.set(change.value.node(), true);
    }
    for (const auto& entry : lost_) {
      const Datum name = graph_.get(Datum::of_node(entry.first), Tag::boot);
      names_[entry.first] = spell_name(graph_, name);
      const std::vector<Datum> steps = steps_of(graph_, name);
      identities_[entry.first] = steps.size() > 1 ? identity_of(graph_, steps.back()) : Field();
    }
  }

 private:
  bool is_upvalue(NodeId id) {
    for (const NodeId closure : upvalues_ ? std::span<const NodeId>() : closures_) {
      if (!upvalues_) upvalues_.emplace();
      for (const auto [name, cell] : graph_.fields(closure)) {
        if (name.is(Kind::string) && cell.is_node()) upvalues_->insert(cell.node());
      }
    }
    return upvalues_ && upvalues_->contains(id);
  }

  /// One whose name leads nowhere is the only closure of its function that today's boot has, if there is such
  /// a one.
  void place_moved_functions() {
    std::unordered_map<const FunctionCode*, NodeId> sole;
    for (const auto [id, code] : old_.boot.origins().closures) {
      if (!sole.try_emplace(code, id).second) sole[code] = no_node;
    }
    for (const NodeId id : named_) {
      if (state_.found[id] != no_node || lost_.contains(id) || !graph_.has(id, Tag::fn)) continue;
      if (const auto own = sole.find(state_.functions.find(id).code); own != sole.end())
        old_.place(id, own->second);
    }
  }

  bool has_only_file_locals(NodeId closure) {
    const FunctionCode* code = state_.functions.find(closure).code;
    return code == nullptr || std::ranges::all_of(code->facts.upvalues, [&](const UpvalueFacts& upvalue) {
             return upvalue.file_level;
           });
  }

  bool fits(NodeId id, NodeId boot, bool is_cell) {
    const Graph& today = old_.boot.graph();
    if (graph_.has(id, Tag::fn)) {
      const std::vector<Datum> steps = steps_of(graph_, graph_.get(Datum::of_node(id), Tag::boot));
      const FunctionCode* code = old_.boot.origins().code_of(boot);
      return code != nullptr && state_.functions.fits(id, *code, std::ranges::all_of(steps, [](Datum step) {
                                                        return step.is(Kind::string);
                                                      }));
    }
    if (graph_.has(id, Tag::type))
      return same_scalar(graph_, graph_.get(Datum::of_node(id), Tag::type), today,
                         today.get(Datum::of_node(boot), Tag::type));
    return is_cell ? today.has(boot, Tag::cell) : graph_.is_table(id) && today.is_table(boot);
  }

  void note_cleared_objects(NodeId id) {
    for (const Datum key : expect_list(graph_, graph_.get(Datum::of_node(id), Tag::cleared), "`$cleared`")) {
      if (key.is_node())
        cleared_objects_[id].push_back(
            graph_.get(key, "object").is_nil() ? no_node : old_.names.find(graph_.get(key, "object")).node);
    }
  }

  void complete_found(NodeId id) {
    const NodeId then = state_.was[id];
    if (then == no_node) return;
    const bool is_only_name =
        graph_.has(id, Tag::fn) ||
        (!graph_.is_table(then) && !graph_.has(id, Tag::cell) && !graph_.has(id, Tag::data));
    if (is_only_name) {
      graph_.define(id, std::vector(graph_.items(then).begin(), graph_.items(then).end()),
                    graph_.fields(then));
      return;
    }
    remove_tags(graph_, id, {Tag::missing});
    if (!graph_.is_table(then)) return;
    std::vector<Datum> scalars;
    for (const Field& key : graph_.entries(graph_.get(Datum::of_node(id), Tag::cleared))) {
      if (!key.value.is_node()) scalars.push_back(key.value);
    }
    std::vector<Field> removed;
    if (graph_.has(then, Tag::host)) {
      const Datum nothing = graph_.add_record({{Tag::name, graph_.intern(removed_entry)}});
      for (const Datum key : std::exchange(scalars, {})) removed.push_back({key, nothing});
      if (graph_.get(Datum::of_node(id), Tag::meta) == Datum::of_boolean(false))
        removed.push_back({Tag::meta, nothing});
    }
    for (const NodeId object : cleared_objects_[id]) {
      for (const Datum key : graph_.keys(then)) {
        const bool has_no_name =
            key.is_node() && (state_.found[key.node()] == no_node ||
                              old_.boot.role(state_.found[key.node()]) == OldBoot::Role::none);
        if (object == no_node ? has_no_name : key == Datum::of_node(old_.places[object]))
          removed.push_back({key, {}});
      }
    }
    graph_.set_entries(id,
                       std::array{Field{Tag::cleared, scalars.empty() ? Datum() : graph_.add_list(scalars)}});
    if (graph_.layout(id) == nullptr && !graph_.has(id, Tag::length) && graph_.layout(then) != nullptr)
      graph_.set_layout(id, *graph_.layout(then));
    complete(graph_, id, then);
    graph_.set_entries(id, removed);
  }

  /// A rename may have two names lead to one object.
  void join_doubles() {
    if (doubles_.empty()) return;
    const std::map<NodeId, NodeId> firsts(doubles_.begin(), doubles_.end());
    const auto joined = [&](Datum value) {
      return value.is_node() && firsts.contains(value.node()) ? Datum::of_node(firsts.at(value.node()))
                                                              : value;
    };
    for (const NodeId id : state_.list_nodes()) {
      std::vector<Datum> items;
      std::ranges::transform(graph_.items(id), std::back_inserter(items), joined);
      std::vector<Field> fields = graph_.fields(id);
      std::set<NodeId> keys;
      for (Field& field : fields) {
        field = {joined(field.key), joined(field.value)};
        if (field.key.is_node() && !keys.insert(field.key.node()).second)
          fail(Code::change_dropped, "migrations: two records cannot become one, since {} has both as keys",
               path_to(graph_, id));
      }
      if (!items.empty() || !fields.empty()) graph_.define(id, items, fields);
    }
  }

  void keep_lost(NodeId id, Problem problem) {
    const bool was_stand_in = graph_.has(id, Tag::missing);
    if (graph_.has(id, Tag::cell) || graph_.has(id, Tag::data) || graph_.has(id, Tag::fn)) return;
    if (!graph_.is_table(id) || is_upvalue(id)) throw Error(std::vector{std::move(problem)});
    remove_tags(graph_, id, {Tag::missing});
    if (graph_.get(Datum::of_node(id), Tag::meta) == Datum::of_boolean(false))
      remove_tags(graph_, id, {Tag::meta});
    const Field identity = identities_[id];
    if (!identity.key.is_nil() && !graph_.find_slot(id, graph_, identity.key))
      graph_.set_entries(id, {&identity, 1});
    state_.set_entries(
        state_.table_at_root(root::stand_ins),
        std::array{Field{Datum::of_node(id),
                         graph_.add_record({{graph_.intern(key::name), graph_.add_string(names_[id])}})}});
    if (!was_stand_in) state_.lost_records.emplace(id, std::move(problem));
  }

  OldState& old_;
  SavedState& state_;
  Graph& graph_;
  LoadReport& report_;
  std::vector<NodeId> named_, closures_;
  std::optional<std::set<NodeId>> upvalues_;
  std::vector<std::pair<NodeId, NodeId>> doubles_;
  std::map<NodeId, std::vector<NodeId>> cleared_objects_;
  std::map<NodeId, Problem> lost_;
  std::map<NodeId, std::string> names_;
  std::map<NodeId, Field> identities_;
  NodeMap<bool> is_change_;
};

/// Of the tables that are saved whole; and which globals are play's.
NodeMap<bool> read_wear(const Graph& saved, SavedState& state, const RenameNotes& notes) {
  const Untouched untouched = read_untouched(saved, state.self);
  NodeMap<bool> is_untouched;
  for (NodeId id = 0; id < saved.size(); ++id) {
    if (untouched.wear[id] == Wear::untouched) is_untouched.set(id, true);
  }
  for (const Datum key : state.graph.keys(state.record.globals.node()))
    state.pinned_globals.emplace(state.graph.text_or_empty(key));
  for (const Untouched::Global& global : untouched.globals) {
    const auto renamed = notes.globals.find({state.self.node(), global.name});
    if (global.wear == Wear::untouched)
      state.pinned_globals.erase(renamed == notes.globals.end() ? global.name : renamed->second);
  }
  return is_untouched;
}

/// An older format names the locals of the first run of a file that boot requires twice.
std::set<std::string, std::less<>> find_first_run_files(const Boot& boot, const StateRecord& record) {
  const Graph& graph = boot.baseline->graph();
  std::set<std::string, std::less<>> files;
  for (const Datum module : graph.values(boot.baseline->root(root::modules))) {
    const std::string_view file = graph.text_or_empty(graph.get(module, key::file));
    if (boot.origins.repeated_files.contains(file) && !record.code.repeated_files.contains(file))
      files.emplace(file);
  }
  return files;
}

void add_first_run_locals(OldState& old) {
  for (const auto [id, code] : old.boot.origins().closures) {
    for (const UpvalueFacts& upvalue : old.names.first_run_files.contains(code->file)
                                           ? code->facts.upvalues
                                           : std::vector<UpvalueFacts>()) {
      const std::string label = code->file + ":" + upvalue.name;
      if (const NodeId cell = old.boot.first_run_local(label); cell != no_node)
        old.state.first_run_locals.emplace(label, Datum::of_node(old.places[cell]));
    }
  }
}

}  // namespace

bool OldState::place(NodeId id, NodeId node) {
  if (node >= places.size() || places[node] != no_node || state.found[id] != no_node) return false;
  places[node] = id;
  state.found.set(id, node);
  return true;
}

Problem problem_of_name(const OldState& old, NodeId id, const std::string& path, bool is_ambiguous) {
  const Graph& graph = old.graph;
  const Datum name = graph.get(Datum::of_node(id), Tag::boot);
  const std::vector<Datum> steps = steps_of(graph, name);
  const std::string_view start = steps.empty() ? "" : graph.text_or_empty(steps[0]);
  const std::string_view owner = file_of_function(start);
  const std::string fix = is_ambiguous ? "give each an `id` or a `name`" : "keep it in the game's scripts";
  Problem problem{is_ambiguous ? Code::record_ambiguous : Code::record_gone,
                  path,
                  std::string(owner.ends_with(".lua") ? owner : ""),
                  0,
                  fmt::format("{} refers to {}, which {}", path, spell_name(graph, name),
                              is_ambiguous ? "can no longer be told from others like it; " + fix
                                           : "the game's scripts no longer make"),
                  fix};
  const LoadTerms& terms = old.state.functions.terms();
  if (is_ambiguous || start.empty() || start.starts_with('(')) return problem;
  const std::string file = problem.file.empty() ? terms.outline->file_of_module(start) : problem.file;
  if (offer_file_rename(problem, terms, old.state.functions.catalog(), file)) return problem;
  if (old.boot.root(start) == no_node) {
    if (owner.size() != start.size()) offer_rename(problem, terms, start, file + ":NEW_NAME");
    return problem;
  }
  const Datum lost = old.names.find(name).lost_step;
  const Datum own = lost.is_node() ? identity_of(graph, lost).value : lost;
  if (own.is(Kind::string) || (own.is(Kind::integer) && lost.is_node()))
    offer_rename(
        problem, terms,
        fmt::format("{}:#{}", file,
                    own.is(Kind::string) ? std::string(graph.text(own)) : std::to_string(own.integer())),
        file + ":#NEW_ID");
  return problem;
}

std::unique_ptr<SavedState> upgrade_state(const Document& document, std::size_t index,
                                          const UpgradeTerms& terms, LoadReport& report) {
  Graph saved = document.graph();
  unfold_loans(saved);
  RenameNotes notes;
  const SavedOutline& outline = *terms.load.outline;
  WholeState whole{
      {},
      terms.renames.is_empty() ? saved : rename(saved, terms.renames, outline, terms.keeps_global, notes),
      state_nodes(saved)[index],
      {}};
  whole.record = StateRecord::read(whole.graph, whole.self);
  auto state = std::make_unique<SavedState>(std::move(whole), &terms.catalog, terms.load);
  state->functions.renamed = notes.functions;
  Graph& graph = state->graph;

  const Baseline& baseline = *terms.boot.baseline;
  const OldBoot boot(terms.boot, terms.catalog);
  NameReader names(graph, boot);
  names.first_run_files = find_first_run_files(terms.boot, state->record);
  OldState old{*state, graph, boot, names, std::vector<NodeId>(baseline.graph().size(), no_node)};
  const NodeMap<bool> is_untouched = read_wear(saved, *state, notes);
  NamedObjects named(old, report);
  WholeTables tables(old);
  read_aliases(old.member("aliases"), names);
  tables.find_renamed_classes();
  tables.pair();
  named.find();
  named.note_names();

  static_cast<Unfolded&>(*state) = append_baseline(graph, baseline, old.places);
  for (NodeId node = 0; node < old.places.size(); ++node) {
    if (baseline.rank_of(node) != 0) state->found.set(old.places[node], node);
    if (const FunctionCode* code = terms.boot.origins.code_of(node))
      state->functions.settle(old.places[node], *code);
  }
  state->baseline = terms.boot.baseline;
  if (!state->record.kept.is_nil()) state->roots[std::string(root::kept)] = state->record.kept;
  add_first_run_locals(old);
  tables.fill_in(is_untouched);
  named.complete_all();
  tables.note_lost_classes();
  add_late_origins(*state, outline.today);
  add_late_locals(*state);
  return state;
}

}  // namespace moonstate::detail
