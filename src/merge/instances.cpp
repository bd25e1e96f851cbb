#include "merge/instances.hpp"

#include <algorithm>

#include "capture/state_traits.hpp"
#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/walk.hpp"
#include "merge/literal_values.hpp"
#include "merge/shelving.hpp"

namespace moonstate::detail {

Instances::Instances(SavedState& state, const SourceChange& source, const NewSetUps& set_ups,
                     const NodeLinks& partners)
    : state_(state), graph_(state.graph), source_(source), set_ups_(set_ups) {
  std::vector<NodeId> tables;
  NodeMap<bool> is_structure;
  for (const Field& task : graph_.entries(state.record.tasks)) {
    if (task.value.is_node()) is_structure.set(task.value.node(), true);
  }
  Walk walk(graph_);
  const auto visit = [&](NodeId id) {
    for_each_child(graph_, id, [&](Edge, NodeId child) { walk.reach(child); });
    // A task's entry and a frame are no tables of the game's.
    for (const Field& frame : graph_.entries(graph_.get(Datum::of_node(id), Tag::frames))) {
      if (frame.value.is_node()) is_structure.set(frame.value.node(), true);
    }
    if (graph_.is_table(id)) tables.push_back(id);
  };
  state.reach_roots(walk, false);
  walk.visit_each(visit);
  for (const Datum entry : list_shelved(state)) walk.reach(graph_.get(entry, key::value));
  walk.visit_each([&](NodeId id) {
    is_dormant_.set(id, true);
    visit(id);
  });
  // Nor is the data of a host's object.
  Walk data(graph_);
  for (NodeId id = 0; id < graph_.size(); ++id) data.reach(graph_.get(Datum::of_node(id), Tag::data));
  data.visit_each(
      [&](NodeId id) { for_each_child(graph_, id, [&](Edge, NodeId child) { data.reach(child); }); });
  for (const NodeId id : tables) {
    if (is_structure[id] || data.has_reached(id)) continue;
    for (const NodeId table : chain_of(graph_.get(Datum::of_node(id), Tag::meta)))
      members_[table].push_back(id);
    if (partners[id] == no_node) unpaired_[graph_.shape(id)].push_back(id);
    for (const Datum value : graph_.values(id)) {
      const FunctionCode* code =
          is_closure(graph_, value) ? state.functions.find(value.node()).code : nullptr;
      if (code != nullptr) holders_[{code->file, code->index}].push_back(id);
    }
  }
  for (const Site& site : set_ups.sites()) {
    if (site.subject.kind != Subject::Kind::made && !site.is_constructor) continue;
    if (!site.olds.empty()) makers_by_field_.emplace(site.olds[0].name, &site);
    for (const NodeId table : site.subject.has_metatable ? classes_of(site) : std::vector<NodeId>())
      makers_by_class_.emplace(table, &site);
  }
}

const std::vector<NodeId>& Instances::chain_of(Datum metatable) {
  constexpr std::size_t longest = 32;
  const auto [entry, is_new] = chains_.try_emplace(is_table(graph_, metatable) ? metatable.node() : no_node);
  std::vector<NodeId>& chain = entry->second;
  if (is_new && entry->first != no_node) chain.push_back(entry->first);
  for (std::size_t next = 0; is_new && next < std::min(chain.size(), longest); ++next) {
    const Datum table = Datum::of_node(chain[next]);
    for (const Datum parent : {graph_.get(table, "__index"), graph_.get(table, Tag::meta)}) {
      if (is_table(graph_, parent) && std::ranges::count(chain, parent.node()) == 0)
        chain.push_back(parent.node());
    }
  }
  return chain;
}

Datum Instances::look_up(NodeId object, std::string_view name) {
  Datum value = graph_.get(Datum::of_node(object), name);
  for (const NodeId table : chain_of(graph_.get(Datum::of_node(object), Tag::meta))) {
    if (value.is_nil()) value = graph_.get(Datum::of_node(table), name);
  }
  return value;
}

bool Instances::lacks_method(Datum value, std::string_view name) {
  if (!is_table(graph_, value))
    return value.is(Kind::integer) || value.is(Kind::number) || is_closure(graph_, value);
  // The host's tables, and those with transient fields, hold more than a save has of them.
  const auto may_have_more = [&](NodeId id) {
    const Datum table = Datum::of_node(id);
    const auto is_unknown = [&](Datum parent) { return !parent.is_nil() && !is_table(graph_, parent); };
    return graph_.has(id, Tag::host) || is_unknown(graph_.get(table, "__index")) ||
           is_unknown(graph_.get(table, Tag::meta)) || !graph_.get(table, transient_key).is_nil();
  };
  return look_up(value.node(), name).is_nil() && !may_have_more(value.node()) &&
         std::ranges::none_of(chain_of(graph_.get(value, Tag::meta)), may_have_more);
}

std::vector<NodeId> Instances::classes_of(const Site& site) const {
  std::vector<NodeId> classes;
  const LiteralReader reader(state_, source_.usage(), site.file->path, site.file->syntax);
  for (const std::string_view name : site.subject.classes) {
    const Datum local = reader.variable(FileSyntax::file_local, name);
    const Datum named = local.is_nil() ? reader.variable(FileSyntax::global, name) : local;
    if (is_table(graph_, named)) classes.push_back(named.node());
  }
  const auto holders = holders_.find({site.file->path, site.subject.function});
  return classes.empty() && holders != holders_.end() ? holders->second : classes;
}

std::vector<NodeId> Instances::members_of(const Site& site, bool with_classes) const {
  std::set<NodeId> objects;
  for (const NodeId table : classes_of(site)) {
    if (with_classes) objects.insert(table);
    if (!members_.contains(table)) continue;
    for (const NodeId member : members_.at(table)) {
      if (!members_.contains(member) && !graph_.find_slot(member, "__index")) objects.insert(member);
    }
  }
  return {objects.begin(), objects.end()};
}

int Instances::fit(const Site& site, NodeId object, bool needs_all) const {
  int count = 0;
  for (const SetUp& old : site.olds) {
    const Token& first = site.file->syntax.tokens[old.value.first];
    const Datum value = graph_.get(Datum::of_node(object), old.name);
    if (value.is_nil() && needs_all && !first.is("nil")) return -1;
    count += value.is_nil() ? 0 : 1;
    // A text that no function changes tells the kind, as `kind = "wolf"` does.
    if (first.kind != Token::Kind::string || old.value.end != old.value.first + 1 || value.is_nil()) continue;
    const Literal text = value_of_literal(first).value();
    const bool is_fixed = set_ups_.is_only_given_at_birth(old.name);
    if (is_fixed && literal_of(graph_, value) != text && !source_.has_gained(word_of(old.name, text)))
      return -1;
  }
  return count;
}

std::vector<Instances::Found> Instances::made_by(const Site& site) {
  const bool has_class = site.subject.has_metatable && !members_of(site, false).empty();
  std::vector<NodeId> objects = has_class ? members_of(site, false) : std::vector<NodeId>();
  for (const auto& [shape, tables] : unpaired_) {
    const auto has_field = [&, table = tables[0]](const SetUp& old) {
      return graph_.find_slot(table, old.name).has_value();
    };
    if (!has_class && std::ranges::any_of(site.olds, has_field))
      objects.insert(objects.end(), tables.begin(), tables.end());
  }
  std::vector<const Site*> class_rivals;
  for (const NodeId table : has_class ? classes_of(site) : std::vector<NodeId>()) {
    for (auto [maker, end] = makers_by_class_.equal_range(table); maker != end; ++maker)
      class_rivals.push_back(maker->second);
  }
  std::vector<Found> found;
  for (const NodeId object : objects) {
    const int own = fit(site, object, !has_class);
    if (own < (site.olds.empty() ? 0 : 1) || (site.subject.has_metatable && !graph_.has(object, Tag::meta)))
      continue;
    std::vector<const Site*> rivals = class_rivals;
    for (const Datum key : has_class ? std::span<const Datum>() : graph_.keys(object)) {
      for (auto [maker, end] = makers_by_field_.equal_range(graph_.text_or_empty(key)); maker != end; ++maker)
        rivals.push_back(maker->second);
    }
    bool is_best = true, is_sure = true;
    for (const Site* rival : rivals) {
      const int other = rival == &site ? -1 : fit(*rival, object, !has_class);
      // Of two that it fits alike, the one that has no field which it lacks.
      const auto rank = [](int count, const Site& maker) {
        return std::pair(count, count == std::ssize(maker.olds));
      };
      is_best = is_best && rank(other, *rival) <= rank(own, site);
      is_sure = is_sure && (rank(other, *rival) != rank(own, site) || NewSetUps::add_the_same(site, *rival));
    }
    if (is_best) found.push_back({object, is_sure});
  }
  return found;
}

bool Instances::has_witness(const Site& site, NodeId object) const {
  return std::ranges::any_of(site.olds, [&](const SetUp& old) {
    return old.role != FileSyntax::file_local && graph_.find_slot(object, old.name) &&
           set_ups_.is_witness(site, old);
  });
}

/// As scripts read it: `game.shared` is no entry of its module.
Datum Instances::field_of(Datum table, std::string_view name) const {
  const bool is_shared = name == "shared" &&
                         graph_.text_or_empty(graph_.get(table, Tag::host)) == "@moonstate/game" &&
                         state_.root(root::shared) != no_node;
  return is_shared ? Datum::of_node(state_.root(root::shared)) : graph_.get(table, name);
}

std::vector<Instances::Found> Instances::reached_by(const Site& site) const {
  const Subject& subject = site.subject;
  const bool is_of_self = subject.role == FileSyntax::inner_local;
  if (subject.path.empty() || (is_of_self && subject.path[0] != "self" && !site.is_constructor)) return {};
  std::vector<Datum> starts;
  for (const NodeId id : is_of_self ? members_of(site, !site.is_constructor) : std::vector<NodeId>())
    starts.push_back(Datum::of_node(id));
  if (!is_of_self)
    starts = {LiteralReader(state_, source_.usage(), site.file->path, site.file->syntax)
                  .variable(subject.role, subject.path[0])};
  std::vector<Found> found;
  for (Datum value : starts) {
    for (const std::string_view name : std::span(subject.path).subspan(1)) value = field_of(value, name);
    if (!is_table(graph_, value)) continue;
    const bool is_of_class = is_of_self && site.is_constructor;
    // What has moved to a named table need not be there yet.
    const std::size_t doubtful = is_of_self ? 0 : site.moved.size();
    if (fit(site, value.node(), !is_of_class && doubtful == 0) < (site.olds.size() == doubtful ? 0 : 1))
      continue;
    // A table that the function makes is there only if that has run.
    const bool has_run =
        is_of_class || (!is_of_self && site.has_run_to != 0) || has_witness(site, value.node());
    found.push_back({value.node(), has_run && subject.is_unconditional});
  }
  return found;
}

std::vector<Instances::Found> Instances::of(const Site& site) {
  const Subject& subject = site.subject;
  if (subject.kind == Subject::Kind::variables) {
    const NodeId globals = state_.root(root::globals);
    if (globals == no_node || !state_.record.value.is_nil()) return {};
    return {{globals, site.has_run_to != 0 || has_witness(site, globals)}};
  }
  if (subject.kind != Subject::Kind::made) return reached_by(site);
  if (!site.olds.empty()) return made_by(site);
  if (!subject.has_metatable) return reached_by(site);
  // A constructor that is itself new has made nothing yet.
  const std::vector<FunctionCode>& functions = state_.functions.catalog().file(site.file->path).functions;
  return subject.function < functions.size() && !state_.functions.is_new(functions[subject.function])
             ? made_by(site)
             : std::vector<Found>();
}

}  // namespace moonstate::detail
