#include "merge/copies.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/near_name.hpp"
#include "document/sections.hpp"
#include "graph/content.hpp"
#include "merge/copied_records.hpp"
#include "plan/rename_offers.hpp"
#include "syntax/nil_uses.hpp"
#include "syntax/set_ups.hpp"

namespace moonstate::detail {
namespace {

using Readers = std::set<std::pair<std::string, std::size_t>>;

/// The functions that mention a name and that the patch may have written.
Readers find_new_readers(const SourceChange& source, std::string_view name) {
  const auto users = source.usage().users.find(name);
  Readers readers = users == source.usage().users.end() ? Readers() : users->second;
  std::erase_if(readers, [&](const auto& user) {
    return user.second == 0 || !source.is_edited(user.first, user.second);
  });
  return readers;
}

/// What the functions that the patch has written do with a field.
struct NewUses {
  /// The file and the line of one that would fail on a nil.
  std::optional<std::pair<std::string, int>> failing;
  /// Whether one changes it in a table that it has just made, as a spawner scales what it has copied.
  bool is_changed_at_birth = false;
};

/// Whether a local holds what a call has just made: a copy, or what the function hands on as its own.
bool is_newborn(const FileSyntax& syntax, const FunctionOutline& function, std::size_t token) {
  const auto local = std::ranges::find(function.locals, syntax.tokens[token].text, &Local::name);
  if (local == function.locals.end() || local->value.end == 0 || !syntax.tokens[local->value.end - 1].is(")"))
    return false;
  for (std::size_t at = local->value.first; at < local->value.end; ++at) {
    const std::string word = lower_case(syntax.tokens[at].text);
    if (word.ends_with("copy") || word.ends_with("clone")) return true;
  }
  const std::size_t own = syntax.places[token].function;
  for (std::size_t at = token; at + 2 < syntax.tokens.size() && syntax.places[at].function >= own; ++at) {
    if (syntax.places[at].function == own && syntax.tokens[at].is("return") &&
        syntax.tokens[at + 1].is(local->name) && !syntax.tokens[at + 2].is("."))
      return true;
    if (syntax.places[at].function == own && syntax.places[at].step == function.steps.size()) break;
  }
  return false;
}

class NewCode {
 public:
  explicit NewCode(const SourceChange& source) : source_(source) {}

  /// Null if none of them mentions it.
  const NewUses* uses_of(std::string_view name) {
    const auto [entry, is_first] = uses_.try_emplace(std::string(name));
    const Readers readers = is_first ? find_new_readers(source_, name) : Readers();
    std::set<std::string> paths;
    for (const auto& reader : readers) paths.insert(reader.first);
    for (const std::string& path : paths) {
      NewUses& uses = entry->second ? *entry->second : entry->second.emplace();
      const auto file = source_.outline.today.file(path);
      if (!files_.contains(path)) files_.emplace(path, file->syntax());
      const FileSyntax& syntax = files_.at(path);
      for (const NilUse& use : find_nil_uses(syntax, {name})) {
        const FileSyntax::Place& place = syntax.places[use.token];
        if (place.role != FileSyntax::field || !readers.contains({path, place.function})) continue;
        if (use.kind == NilUse::Kind::fails && !uses.failing)
          uses.failing.emplace(path, syntax.tokens[use.token].line);
        if (use.kind == NilUse::Kind::steps &&
            is_newborn(syntax, file->outline()[place.function], use.token - 2))
          uses.is_changed_at_birth = true;
      }
    }
    return entry->second ? &*entry->second : nullptr;
  }

 private:
  const SourceChange& source_;
  std::map<std::string, FileSyntax> files_;
  std::map<std::string, std::optional<NewUses>> uses_;
};

class CopyFinder {
 public:
  explicit CopyFinder(const MergeContext& context)
      : context_(context), state_(context.state), graph_(state_.graph), new_code_(context.source) {}

  std::vector<CopiedField> run(std::span<const Difference> differences) {
    for (const Difference& entry : differences) note(entry);
    if (gains_.empty()) return {};
    CopiedRecords records(context_);
    Walk walk(graph_);
    state_.reach_roots(walk, false);
    walk.visit_each([&](NodeId id) {
      // A host object's data is the host's affair.
      if (graph_.has(id, Tag::type)) return;
      for_each_child(graph_, id, [&](Edge, NodeId child) { walk.reach(child); });
      if (graph_.is_table(id) && is_filled_by_play(id)) examine(id, records.find(id));
    });
    return std::move(found_);
  }

 private:
  struct Gain {
    NodeId original = no_node;
    Datum value;
    /// Of the records that gain this value and lose nothing, which it might replace.
    std::size_t count = 0;
  };
  using Gains = std::map<std::string_view, Gain>;

  void note(const Difference& entry) {
    const NodeId holder = entry.place.holder;
    if (entry.items || !graph_.is_table(holder) || !context_.ownership.label_of(holder).empty()) return;
    if (entry.fresh.is_nil() || entry.has_moved) losers_.insert(holder);
    // Where a function now sets it up, that says what it is.
    if (entry.was.is_nil() && !entry.fresh.is_nil() && entry.follows() &&
        entry.fresh_place.key.is(Kind::string) &&
        context_.source.net_change(word_of_any({entry.place.name})) <= 0)
      gains_[holder].push_back(&entry);
  }

  /// As an object of a pool is, which boot has made with few of its keys.
  bool is_filled_by_play(NodeId table) const {
    const NodeId then = state_.was[table];
    return then == no_node || (graph_.keys(table).size() > 2 * graph_.keys(then).size() &&
                               !gains_.contains(table) && context_.ownership.label_of(table).empty());
  }

  bool is_same(Datum a, Datum b) const {
    return a == b || same_scalar(context_.boot.graph, a, context_.boot.graph, b);
  }

  const Gains& gains_of(const std::vector<NodeId>& records) {
    const auto [entry, is_first] = gains_of_lookalikes_.try_emplace(&records);
    for (const NodeId record : is_first ? records : std::span<const NodeId>()) {
      if (!gains_.contains(record)) continue;
      for (const Difference* gain : gains_.at(record)) {
        Gain& first = entry->second.try_emplace(gain->place.name, Gain{record, gain->fresh}).first->second;
        if (!losers_.contains(record) && is_same(first.value, gain->fresh)) ++first.count;
      }
    }
    return entry->second;
  }

  /// Whether it was made by a shallow copy.
  bool shares_tables(NodeId copy, NodeId original) const {
    return std::ranges::any_of(graph_.fields(state_.was[original]), [&](const Field& field) {
      return field.key.is(Kind::string) && is_table(graph_, field.value) &&
             graph_.at(copy, graph_, field.key) == field.value;
    });
  }

  void examine(NodeId table, std::span<const CopiedRecords::Match> matches) {
    using enum CopiedField::Certainty;
    std::map<std::string_view, std::pair<CopiedField, Datum>> fields;
    for (const CopiedRecords::Match& match : matches) {
      for (const auto& [name, gain] : gains_of(*match.records)) {
        if (graph_.find_slot(table, name)) continue;
        const NewUses* uses = new_code_.uses_of(name);
        const bool is_known =
            gain.count == match.records->size() && (uses == nullptr || !uses->is_changed_at_birth) &&
            (!is_table(context_.boot.graph, gain.value) || shares_tables(table, gain.original));
        if (uses == nullptr && !(match.is_proven && is_known)) continue;
        const CopiedField field{table, gain.original, std::string(name),
                                !match.is_likely ? possible
                                : is_known       ? sure
                                                 : of_unknown_value};
        auto& [first, value] = fields.try_emplace(name, field, gain.value).first->second;
        if (first.certainty == sure && (!is_known || !is_same(value, gain.value)))
          first.certainty = of_unknown_value;
      }
    }
    for (auto& entry : fields) found_.push_back(std::move(entry.second.first));
  }

  const MergeContext& context_;
  const SavedState& state_;
  const Graph& graph_;
  NewCode new_code_;
  std::unordered_map<NodeId, std::vector<const Difference*>> gains_;
  std::set<NodeId> losers_;
  std::unordered_map<const std::vector<NodeId>*, Gains> gains_of_lookalikes_;
  std::vector<CopiedField> found_;
};

}  // namespace

std::vector<CopiedField> find_copied_fields(const MergeContext& context,
                                            std::span<const Difference> differences) {
  return context.source.is_known() ? CopyFinder(context).run(differences) : std::vector<CopiedField>();
}

std::vector<Lack> give_copied_fields(SavedState& state, const SourceChange& source,
                                     std::span<const CopiedField> fields, LoadReport& report) {
  if (fields.empty()) return {};
  Graph& graph = state.graph;
  using enum CopiedField::Certainty;
  NewCode new_code(source);
  std::map<std::pair<std::string, CopiedField::Certainty>, std::vector<const CopiedField*>> groups;
  for (const CopiedField& field : fields) groups[{field.key, field.certainty}].push_back(&field);
  state.set_paths();
  PathFinder paths(graph);
  std::vector<Lack> lacks;
  for (const auto& entry : groups) {
    const std::vector<const CopiedField*>& group = entry.second;
    const CopiedField& first = *group[0];
    const std::string path = paths.path_to(first.copy);
    const std::string all = group.size() == 1 ? path : fmt::format("{} and {} more", path, group.size() - 1);
    const std::string original = paths.path_to(first.original);
    const NewUses* uses = first.certainty == of_unknown_value ? new_code.uses_of(first.key) : nullptr;
    if (first.certainty == sure) {
      report.followed.push_back(
          fmt::format("{}: given {}, as a copy of {} now has it", all, first.key, original));
    } else if (uses != nullptr && uses->failing) {
      const std::optional<std::pair<std::string, int>>& reader = uses->failing;
      const std::string fix = "set it in " + lua_migration_file(state.functions.terms());
      Lack& lack = lacks.emplace_back(Lack{
          {},
          first.key,
          {Code::field_missing, fmt::format("{}.{}", path, first.key), reader->first, reader->second,
           fmt::format("{}: the save lacks {}, which a copy of {} now has and on which {}:{} would fail; {}",
                       all, first.key, original, reader->first, reader->second, fix),
           fix}});
      for (const CopiedField* field : group) lack.copies.push_back(field->copy);
    } else {
      report.not_arrived.push_back(
          fmt::format("{}: {} is nil, though a copy of {} would now have it", all, first.key, original));
    }
  }
  for (const CopiedField& field : fields) {
    if (field.certainty == sure)
      state.set_entries(field.copy, std::array{Field{graph.intern(field.key),
                                                     graph.get(Datum::of_node(field.original), field.key)}});
  }
  return lacks;
}

}  // namespace moonstate::detail
