#include "merge/refusals.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/path.hpp"
#include "merge/relocations.hpp"
#include "merge/reshaping.hpp"
#include "plan/rename_offers.hpp"

namespace moonstate::detail {
namespace {

using Stray = Strays::Stray;

std::string conversion(const LoadTerms& terms) {
  return fmt::format("convert it in {}: return function(globals) ... end", lua_migration_file(terms));
}

bool belongs_to_play(const MergeContext& context, const Difference& entry) {
  return !entry.now.is_nil() &&
         (!context.state.is_same(entry.now, entry.was) || context.ownership.is_touched(entry.now));
}

bool changes_type(const MergeContext& context, const Difference& entry) {
  const Graph& graph = context.state.graph;
  const auto is_plain = [](Datum value) {
    return value.is(Kind::integer) || value.is(Kind::number) || value.is(Kind::string);
  };
  const bool flips = (is_plain(entry.was) && is_table(context.boot.graph, entry.fresh)) ||
                     (is_table(graph, entry.was) && is_plain(entry.fresh));
  // A table that has another home, as a module's has, is not this place's to convert.
  return flips && !(entry.was.is_node() && context.pairing.is_shared(entry.was.node())) &&
         entry.place.key != Tag::data && have_one_type(graph, entry.now, graph, entry.was) &&
         belongs_to_play(context, entry);
}

/// A table that has a partner has only lost a name.
bool can_be_renamed(const MergeContext& context, const Difference& entry) {
  return !entry.now.is_node() ||
         (is_table(context.state.graph, entry.now) && context.pairing.partner(entry.now.node()) == no_node);
}

bool is_used_by_old_function(const MergeContext& context, std::string_view name) {
  const auto users = context.source.usage().users.find(name);
  return users != context.source.usage().users.end() &&
         std::ranges::any_of(users->second, [&](const auto& user) {
           const std::vector<FunctionCode>& functions =
               context.state.functions.catalog().file(user.first).functions;
           return user.second < functions.size() && !context.state.functions.is_new(functions[user.second]);
         });
}

/// Whether the one is a scalar, and the other a table in which it may have a place; or a flag may have become
/// a text.
bool may_be_reshaped(const MergeContext& context, const Difference& entry, const Stray& other) {
  const Graph& graph = context.state.graph;
  const std::optional<Literal> held = literal_of(graph, entry.now);
  const std::optional<Literal> fresh = literal_of(context.boot.graph, other.value);
  if (entry.now.is(Kind::boolean) && other.value.is(Kind::string)) return true;
  if (held)
    return may_stand_for(leaves_of(context.boot.graph, other.value), *held,
                         &context.source.usage().fields_written);
  return fresh && may_stand_for(leaves_of(graph, entry.now), *fresh);
}

/// The new name that the functions of a file which has lost the old one now use for a like value.
const Stray* find_successor(const MergeContext& context, const Difference& entry,
                            std::span<const Stray* const> candidates) {
  const Graph& graph = context.state.graph;
  const Usage& usage = context.source.usage();
  const bool is_variable = context.ownership.is_variable(entry.place.holder);
  const Word old_word = word_of(entry.place.key == Tag::cell ? FileSyntax::file_local
                                : is_variable                ? FileSyntax::global
                                                             : FileSyntax::field,
                                entry.place.name);
  for (const auto& [path, file] : context.source.files()) {
    if (std::ranges::count(file.gone, old_word) == 0) continue;
    for (const Stray* other : candidates) {
      const Word word = word_of(!other->label.empty() ? FileSyntax::file_local
                                : is_variable         ? FileSyntax::global
                                                      : FileSyntax::field,
                                other->name);
      const bool is_used = is_used_by_old_function(context, other->name) &&
                           (other->value.is_node() ? !context.ownership.is_touched(Datum::of_node(
                                                         context.pairing.old_partner(other->value.node())))
                                                   : usage.played_names.contains(other->name));
      const bool is_alike =
          !other->value.is_node() || !entry.now.is_node() || graph.keys(entry.now.node()).empty() ||
          context.boot.graph.keys(other->value.node()).empty() ||
          std::ranges::any_of(graph.keys(entry.now.node()), [&](Datum key) {
            return context.boot.graph.find_slot(other->value.node(), graph, key).has_value();
          });
      if (is_used && is_alike && !other->value.is_nil() &&
          (have_one_type(graph, entry.now, context.boot.graph, other->value) ||
           may_be_reshaped(context, entry, *other)) &&
          std::ranges::count(file.come, word) != 0)
        return other;
    }
  }
  return nullptr;
}

}  // namespace

std::string path_of(const MergeContext& context, const Difference& difference, PathFinder& paths) {
  std::string path = paths.path_to(difference.place.holder);
  const Datum key = difference.place.key.is_nil() ? difference.fresh_place.key : difference.place.key;
  if (path.empty() || key.is_nil() || key == Tag::data) return path;
  if (context.ownership.label_of(difference.place.holder) == root::loaded)
    return fmt::format("{}.<{}>", context.state.record.name, difference.place.name);
  return path +
         (key.is_node()
              ? "[<key>]"
              : step_for_key(difference.place.key.is_nil() ? context.boot.graph : context.state.graph, key));
}

Problem refusal_of(const Succession& succession, const LoadTerms& terms) {
  std::vector<std::string> names;
  names.reserve(succession.successors.size());
  for (const std::string& name : succession.successors)
    names.push_back(name.substr(name.starts_with('.') ? 1 : name.rfind(':') + 1));
  Problem problem{Code::change_dropped, succession.path};
  problem.message = fmt::format("{} is play's and is gone from the game, whose functions now use {}",
                                succession.path, fmt::join(names, " and "));
  if (succession.is_reshaped) {
    problem.fix = conversion(terms);
    problem.message += "; if it has moved there, " + problem.fix;
  } else {
    offer_rename(problem, terms, succession.former,
                 names.size() == 1                    ? *succession.successors.begin()
                 : succession.former.starts_with('.') ? ".NEW_NAME"
                                                      : "NEW_NAME");
  }
  problem.message += fmt::format(R"(; if not, list "{}" under "removed" {})", succession.former,
                                 succession.is_reshaped ? "in that version's JSON" : "there");
  return problem;
}

std::vector<Problem> find_refusals(const MergeContext& context, const Strays& strays,
                                   std::span<const Difference> differences,
                                   const std::set<std::string, std::less<>>& removed, PathFinder& paths) {
  const LoadTerms& terms = context.state.functions.terms();
  const NodeId globals = context.pairing.partner(context.state.root(root::globals));
  std::set<std::pair<NodeId, std::string_view>> targets;
  for (const Difference& entry : differences) {
    if (entry.has_moved) targets.emplace(entry.fresh_place.holder, entry.fresh_place.name);
  }
  std::map<NodeId, std::vector<const Stray*>> newcomers;
  for (const Stray& stray : strays.come) {
    if (!targets.contains({stray.holder, stray.name}))
      newcomers[stray.label.empty() ? stray.holder : globals].push_back(&stray);
  }
  std::vector<Problem> refusals;
  std::set<std::string_view> refused;
  for (const Difference& entry : differences) {
    if (entry.has_moved || refused.contains(entry.place.name) || !belongs_to_play(context, entry)) continue;
    const bool is_variable = context.ownership.is_variable(entry.place.holder);
    const std::string name = entry.place.key == Tag::cell
                                 ? std::string(context.ownership.label_of(entry.place.holder))
                                 : fmt::format("{}{}", is_variable ? "" : ".", entry.place.name);
    // A string of the same spelling keeps a field, though no function may use it.
    const bool is_unused =
        entry.follows() || (!is_variable && entry.place.key.is(Kind::string) && context.source.is_known() &&
                            !context.source.has(word_of(FileSyntax::field, entry.place.name)));
    const bool is_gone =
        is_unused && entry.fresh.is_nil() && !removed.contains(name) && can_be_renamed(context, entry);
    const Stray* successor =
        is_gone ? find_successor(context, entry, newcomers[is_variable ? globals : entry.fresh_place.holder])
                : nullptr;
    const std::string path =
        successor != nullptr || changes_type(context, entry) ? path_of(context, entry, paths) : "";
    if (path.empty()) continue;
    refused.insert(entry.place.name);
    if (successor != nullptr) {
      const std::string to = successor->label.empty()
                                 ? fmt::format("{}{}", is_variable ? "" : ".", successor->name)
                                 : std::string(successor->label);
      const bool is_reshaped =
          !have_one_type(context.state.graph, entry.now, context.boot.graph, successor->value);
      refusals.push_back(refusal_of({path, name, {to}, is_reshaped}, terms));
      continue;
    }
    const std::string fix = conversion(terms);
    refusals.push_back({Code::change_dropped, path, "", 0,
                        fmt::format("{} is play's and is {}, but the patch makes it {}; {}", path,
                                    describe(context.state.graph, entry.now),
                                    describe(context.boot.graph, entry.fresh), fix),
                        fix});
  }
  for (const Succession& each : find_relocations(context, strays, differences, paths)) {
    if (!removed.contains(each.former) && !refused.contains(std::string_view(each.former).substr(1)))
      refusals.push_back(refusal_of(each, terms));
  }
  return refusals;
}

}  // namespace moonstate::detail
