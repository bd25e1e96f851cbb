#include <algorithm>

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/record_id.hpp"
#include "merge/difference.hpp"

namespace moonstate::detail {
namespace {

using enum Difference::Verdict;
using Age = Evidence::Age;

class DifferenceFinder {
 public:
  explicit DifferenceFinder(const MergeContext& context)
      : context_(context),
        state_(context.state),
        graph_(state_.graph),
        boot_(context.boot.graph),
        pairing_(context.pairing),
        evidence_(context.evidence),
        ownership_(context.ownership) {}

  std::vector<Difference> run() {
    for (const NodeId id : pairing_.paired()) {
      if (graph_.has(id, Tag::data)) compare_data(id);
      if (ownership_.label_of(id) == root::modules || (!graph_.is_table(id) && !graph_.has(id, Tag::cell)) ||
          graph_.is_table(id) != graph_.is_table(state_.was[id]))
        continue;
      compare_fields(id);
      if (std::optional<Difference> list = merge_items(context_, id)) found_.push_back(std::move(*list));
    }
    for (const auto& [label, cell] : state_.roots) {
      if (!root::is_local(label) || state_.was[cell.node()] == no_node || context_.boot.roots.contains(label))
        continue;
      found_.push_back({{cell.node(), Tag::cell, root::name_of_local(label)},
                        {},
                        inside_cell(graph_, Datum::of_node(state_.was[cell.node()])),
                        inside_cell(graph_, cell),
                        {}});
    }
    return std::move(found_);
  }

 private:
  using ByObject = std::unordered_map<NodeId, Datum>;

  static ByObject by_object(const Graph& graph, NodeId id) {
    ByObject values;
    for (std::size_t i = graph.keys(id).size(); i-- > 0 && graph.keys(id)[i].is_node();)
      values[graph.keys(id)[i].node()] = graph.values(id)[i];
    return values;
  }

  static Datum field_of(const Graph& graph, NodeId id, const ByObject& objects, const Graph& from, Datum key,
                        NodeId object) {
    if (!key.is_node()) return graph.at(id, from, key);
    const auto found = objects.find(object);
    return found == objects.end() ? Datum() : found->second;
  }

  void compare_fields(NodeId id) {
    const NodeId then = state_.was[id];
    const NodeId partner = pairing_.partner(id);
    const ByObject saved = by_object(graph_, id), olds = by_object(graph_, then),
                   news = by_object(boot_, partner);
    const bool has_same_keys = pairing_.have_same_keys(id, partner);
    // A key that is a permanent has a node of its own on each side.
    const auto counts = [](const Graph& graph, Datum key) {
      return (!key.is(Kind::tag) || key == Tag::meta || key == Tag::cell) &&
             graph.get(key, Tag::name).is_nil();
    };
    for (std::size_t i = 0; i < graph_.keys(then).size(); ++i) {
      const Datum key = graph_.keys(then)[i];
      const Datum was = graph_.values(then)[i];
      const NodeId fresh_key = key.is_node() ? pairing_.partner(key.node()) : no_node;
      const Datum fresh =
          has_same_keys ? boot_.values(partner)[i] : field_of(boot_, partner, news, graph_, key, fresh_key);
      if (!counts(graph_, key) || pairing_.is_same(was, fresh)) continue;
      const auto slot = boot_.find_slot(partner, graph_, key);
      judge({{id, key, ownership_.name_of(id, graph_, key)},
             {partner, slot                   ? boot_.slot_key(partner, *slot)
                       : fresh_key == no_node ? Datum()
                                              : Datum::of_node(fresh_key)},
             was,
             field_of(graph_, id, saved, graph_, key, key.node()),
             fresh});
    }
    for (std::size_t i = 0; !has_same_keys && i < boot_.keys(partner).size(); ++i) {
      const Datum key = boot_.keys(partner)[i];
      const NodeId old_key = key.is_node() ? pairing_.old_partner(key.node()) : no_node;
      if (key == Tag::cell || !counts(boot_, key) ||
          !field_of(graph_, then, olds, boot_, key, old_key).is_nil())
        continue;
      judge({{id, {}, ownership_.name_of(id, boot_, key)},
             {partner, key},
             {},
             field_of(graph_, id, saved, boot_, key, old_key),
             boot_.values(partner)[i]});
    }
  }

  void compare_data(NodeId id) {
    const NodeId partner = pairing_.partner(id);
    const Datum was = graph_.get(Datum::of_node(state_.was[id]), Tag::data);
    const Datum fresh = boot_.get(Datum::of_node(partner), Tag::data);
    if (fresh.is_nil() || same_tree(graph_, was, boot_, fresh)) return;
    Difference& data = found_.emplace_back(Difference{{id, Tag::data, ownership_.name_of(id, graph_, {})},
                                                      {partner, Tag::data},
                                                      was,
                                                      graph_.get(Datum::of_node(id), Tag::data),
                                                      fresh});
    // It may be no more than a handle, so only the source can tell.
    const std::vector<Field> parts = was.is_node() ? graph_.entries(was) : std::vector{Field{{}, was}};
    const bool is_spelled = context_.source.is_known() && std::ranges::all_of(parts, [&](const Field& part) {
                              const Datum other = was.is_node() && fresh.is_node()
                                                      ? boot_.at(fresh.node(), graph_, part.key)
                                                      : fresh;
                              return same_scalar(graph_, part.value, boot_, other) ||
                                     evidence_.is_spelled(data.place.name, part.value, other);
                            });
    if (!is_spelled) data.stay(is_generated);
    if (state_.has_changed(id)) data.stay(is_plays, "play has changed it");
  }

  /// Which keys such a table has is up to the source alone.
  bool is_of_source(NodeId holder) const {
    const std::string_view label = ownership_.label_of(holder);
    return !label.empty() && label != root::globals && label != root::shared && label != root::kept &&
           !root::is_local(label);
  }

  bool has_written_key(const Difference& entry) const {
    if (is_of_source(entry.place.holder)) return true;
    const bool is_old = !entry.place.key.is_nil();
    const Datum key = is_old ? entry.place.key : entry.fresh_place.key;
    if (!is_old && (context_.has_new_function(key) || context_.has_new_function(entry.fresh))) return true;
    return (is_old && key.is_node() && pairing_.partner(key.node()) != no_node) ||
           evidence_.is_written_key(is_old ? Age::old : Age::fresh, key, entry.fresh_place.holder);
  }

  bool is_written(const Difference& entry) const {
    if (!has_written_key(entry)) return false;
    const std::string_view name = entry.place.name;
    const bool is_steady = evidence_.is_steady(entry.fresh_place.holder, entry.fresh_place.key, name);
    if (entry.place.key != Tag::cell && (entry.was.is_nil() || entry.fresh.is_nil()))
      return is_of_source(entry.place.holder) || is_key_spelled(entry) ||
             evidence_.has_steady_shape(entry.fresh_place.holder);
    if (evidence_.is_generated_id(Age::old, entry.place.key, entry.was) ||
        evidence_.is_generated_id(Age::fresh, entry.fresh_place.key, entry.fresh))
      return false;
    if (is_steady) return true;
    std::vector<std::string_view> records(ownership_.names_of(entry.place.holder).begin(),
                                          ownership_.names_of(entry.place.holder).end());
    records.push_back(graph_.text_or_empty(evidence_.written_id(Age::old, entry.place.holder)));
    const auto is_spelled = [&](Age age, Datum value) {
      if (!value.is_node()) return value.is_nil() || evidence_.is_spelled(age, {name, value, records});
      // An object that both boots have may have been picked by chance.
      return (age == Age::old ? pairing_.partner(value.node()) : pairing_.old_partner(value.node())) ==
             no_node;
    };
    const bool is_code =
        is_closure(graph_, entry.was) && is_closure(boot_, entry.fresh) && is_of_source(entry.place.holder);
    const bool has_literal =
        (!entry.was.is_nil() && !entry.fresh.is_nil()) || context_.has_new_function(entry.fresh);
    return is_code || context_.has_new_function(entry.fresh) ||
           (has_literal && is_spelled(Age::old, entry.was) && is_spelled(Age::fresh, entry.fresh));
  }

  /// A key that the source has always named may still come and go by chance.
  bool is_key_spelled(const Difference& entry) const {
    const bool is_added = entry.was.is_nil();
    if (is_added && (ownership_.is_variable(entry.place.holder) || context_.has_new_function(entry.fresh) ||
                     context_.has_new_function(entry.fresh_place.key)))
      return true;
    if (entry.place.key == Tag::meta || entry.fresh_place.key == Tag::meta) return true;
    return std::ranges::any_of(
        std::array{FileSyntax::global, FileSyntax::field, FileSyntax::string}, [&](FileSyntax::Role role) {
          const Word word = word_of(role, entry.place.name);
          return is_added ? context_.source.has_gained(word) : context_.source.has_lost(word);
        });
  }

  /// Whether the source still has a use for what boot no longer makes.
  bool is_still_named(const Difference& entry) const {
    const SourceChange& source = context_.source;
    if (ownership_.is_variable(entry.place.holder))
      return source.has(word_of(FileSyntax::global, entry.place.name));
    return !entry.place.key.is(Kind::string) || !source.had_name(entry.place.name) ||
           source.has_name(entry.place.name);
  }

  void judge(Difference entry) {
    // That play has removed an entry goes dormant too, or it would be there again when its source is.
    const bool is_removed_twice = entry.now.is_nil() && entry.fresh.is_nil() &&
                                  entry.place.key.is(Kind::string) && !is_of_source(entry.place.holder) &&
                                  context_.source.is_known() && is_key_spelled(entry);
    if (is_removed_twice) return found_.push_back(std::move(entry));
    if (pairing_.is_same(entry.now, entry.fresh)) return;
    const bool is_untouched = state_.is_same(entry.now, entry.was);
    const bool is_removed = entry.fresh.is_nil() && entry.place.key != Tag::cell;
    std::string_view claim = !is_untouched ? "play has changed it"
                             : entry.was.is_nil() && entry.place.key != Tag::cell
                                 ? ""
                                 : ownership_.claim_on(entry.place.holder, entry.place.key);
    const bool is_code = is_untouched && is_closure(graph_, entry.was);
    const bool could_only_be_a_stand_in =
        is_code && (context_.has_lost_function(entry.was) || is_of_source(entry.place.holder));
    if (could_only_be_a_stand_in ||
        (is_removed && !is_of_source(entry.place.holder) &&
         !ownership_.is_pinned(entry.place.holder, entry.place.key) && !is_still_named(entry) &&
         (is_key_spelled(entry) || (!context_.source.is_known() && claim.empty())))) {
      // Nothing can use it any more. If it is play's, it goes dormant.
    } else if (!claim.empty()) {
      entry.stay(is_plays, std::string(claim));
    } else if (is_removed && ownership_.is_variable(entry.place.holder) && is_still_named(entry) &&
               !is_code) {
      entry.stay(is_plays, "the source still names it");
    } else if (!is_written(entry)) {
      entry.stay(is_generated);
    }
    found_.push_back(std::move(entry));
  }

  const MergeContext& context_;
  const SavedState& state_;
  const Graph& graph_;
  const Graph& boot_;
  const Pairing& pairing_;
  const Evidence& evidence_;
  const Ownership& ownership_;
  std::vector<Difference> found_;
};

template <typename Test>
bool has_function(const Graph& graph, Datum value, Test test) {
  if (is_closure(graph, value)) return test(value.node());
  return is_table(graph, value) && std::ranges::any_of(graph.values(value.node()), [&](Datum field) {
           return is_closure(graph, field) && test(field.node());
         });
}

}  // namespace

bool MergeContext::has_lost_function(Datum old) const {
  return old.is_node() && state.was[old.node()] != no_node && pairing.partner(old.node()) == no_node &&
         has_function(state.graph, old, [&](NodeId closure) {
           const FunctionMatch& match = state.functions.find(closure);
           return match.code == nullptr || match.is_twin;
         });
}

bool MergeContext::has_new_function(Datum fresh) const {
  return fresh.is_node() && pairing.old_partner(fresh.node()) == no_node &&
         has_function(boot.graph, fresh, [&](NodeId closure) {
           return origins.code_of(closure) != nullptr && state.functions.is_new(*origins.code_of(closure));
         });
}

std::vector<Difference> find_differences(const MergeContext& context) {
  return DifferenceFinder(context).run();
}

}  // namespace moonstate::detail
