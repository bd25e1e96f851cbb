#include "merge/copies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "graph/content.hpp"
#include "graph/path.hpp"
#include "graph/record_id.hpp"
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

class CopyFinder {
 public:
  explicit CopyFinder(const MergeContext& context)
      : context_(context), state_(context.state), graph_(state_.graph) {}

  std::vector<CopiedField> run(std::span<const Difference> differences) {
    for (const Difference& entry : differences) note(entry);
    if (gains_.empty()) return {};
    for (const NodeId id : context_.pairing.paired()) add_record(id);
    Walk walk(graph_);
    state_.reach_roots(walk, false);
    walk.visit_each([&](NodeId id) {
      // A host object's data is the host's affair.
      if (graph_.has(id, Tag::type)) return;
      for_each_child(graph_, id, [&](Edge, NodeId child) { walk.reach(child); });
      if (graph_.is_table(id) && state_.was[id] == no_node) examine(id);
    });
    return std::move(found_);
  }

 private:
  /// What a copy is known by, from the surest: the fields that no function writes, with its id; the texts
  /// among those, since an earlier patch may have tuned a number; and those texts without the id.
  enum Proof : std::uint8_t { by_values, by_texts_and_id, by_texts, proofs };

  /// The records that one proof cannot tell apart.
  struct Lookalikes {
    struct Gain {
      NodeId original = no_node;
      Datum value;
      /// Of those that gain this value and lose nothing, which it might replace.
      std::size_t count = 0;
    };
    std::size_t count = 0;
    std::map<std::string_view, Gain> gains;
  };

  /// Boot's records that had one set of keys.
  struct Family {
    std::vector<std::string_view> keys;
    std::array<std::unordered_map<std::uint64_t, Lookalikes>, proofs> records;
    bool has_gains = false;
    std::optional<bool> is_spelt_out;
  };

  void note(const Difference& entry) {
    const NodeId holder = entry.place.holder;
    if (entry.items || !graph_.is_table(holder)) return;
    if (entry.fresh.is_nil() || entry.has_moved) losers_.insert(holder);
    if (!entry.was.is_nil() || entry.fresh.is_nil() || !entry.follows() ||
        !entry.fresh_place.key.is(Kind::string))
      return;
    const std::string_view name = entry.place.name;
    const auto [known, is_first] = is_wanted_.try_emplace(name);
    // Where a function now sets it up, that says what it is.
    if (is_first)
      known->second = context_.source.net_change(word_of_any({name})) <= 0 &&
                      !find_new_readers(context_.source, name).empty();
    if (known->second) gains_[holder].push_back(&entry);
  }

  bool is_fixed(std::string_view key) const { return !context_.source.usage().fields_written.contains(key); }

  std::uint64_t hash_of(NodeId table, const Family& family, std::size_t proof) const {
    Hash hash;
    for (const std::string_view key : family.keys) {
      const Datum value = graph_.get(Datum::of_node(table), key);
      const bool is_id = proof != by_texts && std::ranges::count(identity_keys, key) != 0;
      if ((is_fixed(key) || is_id) && (proof == by_values ? !value.is_node() : value.is(Kind::string)))
        hash.add(key).add(content_hash(graph_, value, 0));
    }
    return hash.value();
  }

  void add_record(NodeId id) {
    const NodeId then = state_.was[id];
    if (!graph_.is_table(id) || then == no_node || !context_.ownership.label_of(id).empty()) return;
    const auto [entry, is_first] = families_.try_emplace(graph_.shape(then));
    Family& family = entry->second;
    if (is_first) {
      for (const Datum key : graph_.keys(then)) {
        if (key.is(Kind::string)) family.keys.push_back(graph_.text(key));
      }
      // Tables that are no copies have so little in common by chance.
      const bool has_fixed_key =
          std::ranges::any_of(family.keys, [&](std::string_view key) { return is_fixed(key); });
      if (family.keys.size() < (has_fixed_key ? 2U : 3U)) family.keys.clear();
      if (!family.keys.empty()) families_by_key_.emplace(family.keys[0], &family);
    }
    const auto gains = gains_.find(id);
    family.has_gains = family.has_gains || gains != gains_.end();
    for (std::size_t proof = 0; proof < proofs && !family.keys.empty(); ++proof) {
      Lookalikes& alike = family.records[proof][hash_of(then, family, proof)];
      ++alike.count;
      for (const Difference* gain : gains == gains_.end() ? std::span<const Difference*>() : gains->second) {
        Lookalikes::Gain& first =
            alike.gains.try_emplace(gain->place.name, Lookalikes::Gain{id, gain->fresh}).first->second;
        const Graph& boot = context_.boot.graph;
        if (!losers_.contains(id) &&
            (first.value == gain->fresh || same_scalar(boot, first.value, boot, gain->fresh)))
          ++first.count;
      }
    }
  }

  /// Those whose keys a table has, the largest first; none unless one has gained something.
  const std::vector<Family*>& families_of(NodeId table) {
    const auto [entry, is_first] = families_by_shape_.try_emplace(graph_.shape(table));
    std::vector<Family*>& families = entry->second;
    if (!is_first) return families;
    for (const Datum key : graph_.keys(table)) {
      for (auto [each, end] = families_by_key_.equal_range(graph_.text_or_empty(key)); each != end; ++each) {
        if (std::ranges::all_of(each->second->keys, [&](std::string_view own) {
              return graph_.find_slot(table, own).has_value();
            }))
          families.push_back(each->second);
      }
    }
    if (std::ranges::none_of(families, &Family::has_gains)) families.clear();
    std::ranges::stable_sort(families, std::greater(),
                             [](const Family* family) { return family->keys.size(); });
    return families;
  }

  /// Whether a function sets up all those keys by name, so that a table which has them need be no copy.
  bool is_spelt_out(const Family& family) {
    const auto users = context_.source.usage().users.find(family.keys[0]);
    if (users == context_.source.usage().users.end()) return false;
    for (const auto& [path, function] : users->second) {
      const auto [file, is_first] = subjects_.try_emplace(path);
      if (is_first) {
        for (Subject& subject : find_subjects(context_.source.outline.today.file(path)->syntax()))
          file->second.emplace(subject.function, std::move(subject));
      }
      for (auto [each, end] = file->second.equal_range(function); each != end; ++each) {
        const std::vector<SetUp>& set_ups = each->second.set_ups;
        if (std::ranges::all_of(family.keys, [&](std::string_view key) {
              return std::ranges::count(set_ups, key, &SetUp::name) != 0;
            }))
          return true;
      }
    }
    return false;
  }

  /// Whether it was made by a shallow copy.
  bool shares_tables(NodeId copy, NodeId original) const {
    return std::ranges::any_of(graph_.fields(state_.was[original]), [&](const Field& field) {
      return field.key.is(Kind::string) && is_table(graph_, field.value) &&
             graph_.at(copy, graph_, field.key) == field.value;
    });
  }

  void examine(NodeId table) {
    for (std::size_t proof = 0; proof < proofs; ++proof) {
      for (Family* family : families_of(table)) {
        const auto alike = family->records[proof].find(hash_of(table, *family, proof));
        if (alike == family->records[proof].end()) continue;
        if (!family->is_spelt_out) family->is_spelt_out = is_spelt_out(*family);
        if (*family->is_spelt_out) return;
        for (const auto& [name, gain] : alike->second.gains) {
          const bool is_sure =
              gain.count == alike->second.count &&
              (!is_table(context_.boot.graph, gain.value) || shares_tables(table, gain.original));
          if (!graph_.find_slot(table, name))
            found_.push_back({table, gain.original, std::string(name), is_sure});
        }
        return;
      }
    }
  }

  const MergeContext& context_;
  const SavedState& state_;
  const Graph& graph_;
  std::map<std::string_view, bool> is_wanted_;
  std::unordered_map<NodeId, std::vector<const Difference*>> gains_;
  std::set<NodeId> losers_;
  std::map<ShapeId, Family> families_;
  std::multimap<std::string_view, Family*> families_by_key_;
  std::map<ShapeId, std::vector<Family*>> families_by_shape_;
  /// By file, and by function.
  std::map<std::string, std::multimap<std::size_t, Subject>> subjects_;
  std::vector<CopiedField> found_;
};

/// The file and the line of a use that the patch has written; nothing if each can bear a nil.
std::optional<std::pair<std::string, int>> find_failing_reader(const SourceChange& source,
                                                               std::string_view name) {
  const Readers readers = find_new_readers(source, name);
  std::set<std::string> paths;
  for (const auto& reader : readers) paths.insert(reader.first);
  for (const std::string& path : paths) {
    const FileSyntax syntax = source.outline.today.file(path)->syntax();
    for (const NilUse& use : find_nil_uses(syntax, {name})) {
      const FileSyntax::Place& place = syntax.places[use.token];
      if (use.kind == NilUse::Kind::fails && place.role == FileSyntax::field &&
          readers.contains({path, place.function}))
        return std::pair(path, syntax.tokens[use.token].line);
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<CopiedField> find_copied_fields(const MergeContext& context,
                                            std::span<const Difference> differences) {
  return context.source.is_known() ? CopyFinder(context).run(differences) : std::vector<CopiedField>();
}

std::vector<Lack> give_copied_fields(SavedState& state, const SourceChange& source,
                                     std::span<const CopiedField> fields, LoadReport& report) {
  if (fields.empty()) return {};
  Graph& graph = state.graph;
  std::map<std::pair<std::string, bool>, std::vector<const CopiedField*>> groups;
  for (const CopiedField& field : fields) groups[{field.key, field.is_sure}].push_back(&field);
  state.set_paths();
  PathFinder paths(graph);
  std::vector<Lack> lacks;
  for (const auto& entry : groups) {
    const std::vector<const CopiedField*>& group = entry.second;
    const CopiedField& first = *group[0];
    const std::string path = paths.path_to(first.copy);
    const std::string all = group.size() == 1 ? path : fmt::format("{} and {} more", path, group.size() - 1);
    const std::string original = paths.path_to(first.original);
    if (first.is_sure) {
      report.followed.push_back(
          fmt::format("{}: given {}, as a copy of {} now has it", all, first.key, original));
    } else if (const auto reader = find_failing_reader(source, first.key)) {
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
          fmt::format("{}: {} is nil, though a copy of {} now has it", all, first.key, original));
    }
  }
  for (const CopiedField& field : fields) {
    if (field.is_sure)
      state.set_entries(field.copy, std::array{Field{graph.intern(field.key),
                                                     graph.get(Datum::of_node(field.original), field.key)}});
  }
  return lacks;
}

}  // namespace moonstate::detail
