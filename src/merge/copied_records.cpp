#include "merge/copied_records.hpp"

#include <algorithm>

#include "graph/content.hpp"
#include "graph/record_id.hpp"

namespace moonstate::detail {

CopiedRecords::CopiedRecords(const MergeContext& context)
    : context_(context), state_(context.state), graph_(state_.graph) {
  for (const NodeId id : context.pairing.paired()) {
    if (graph_.is_table(id) && state_.was[id] != no_node && context.ownership.label_of(id).empty())
      add_record(id);
  }
}

std::vector<std::string_view> CopiedRecords::named_keys(NodeId table) const {
  std::vector<std::string_view> names;
  for (const Datum key : graph_.keys(table)) {
    if (key.is(Kind::string)) names.push_back(graph_.text(key));
  }
  return names;
}

CopiedRecords::Print CopiedRecords::print_of(NodeId table, const Family& family, std::size_t proof) const {
  Hash hash;
  Print print;
  for (const std::string_view key : family.keys) {
    const Datum value = graph_.get(Datum::of_node(table), key);
    const bool is_fixed = !context_.source.usage().fields_written.contains(key);
    const bool is_id =
        key == family.keys[0] && std::ranges::count(identity_keys, key) != 0 && value.is(Kind::string);
    const bool is_telling = value.is(Kind::string) || is_closure(graph_, value);
    const std::array counts = {(is_fixed || is_id) && (is_telling || !value.is_node()), is_id,
                               is_fixed && is_telling, false};
    if (!counts.at(proof)) continue;
    hash.add(key).add(value.is_node() ? value.node() : content_hash(graph_, value, 0));
    ++print.values;
    print.is_telling = print.is_telling || is_telling;
  }
  print.hash = hash.value();
  return print;
}

void CopiedRecords::add_record(NodeId record) {
  const NodeId then = state_.was[record];
  const auto [entry, is_first] = families_.try_emplace(named_keys(then));
  Family& family = entry->second;
  if (is_first) {
    family.keys = entry->first;
    std::ranges::stable_sort(family.keys, {},
                             [](std::string_view key) { return std::ranges::find(identity_keys, key); });
  }
  if (family.keys.empty()) return;
  const auto file_under = [&](std::string_view id) {
    // To try each table against every set of keys would take quadratic time.
    constexpr std::size_t most_tried = 32;
    std::vector<Family*>& led = families_by_lead_[{family.keys[0], id}];
    if (led.size() < most_tried && std::ranges::count(led, &family) == 0) led.push_back(&family);
  };
  file_under("");
  if (std::ranges::count(identity_keys, family.keys[0]) != 0)
    file_under(graph_.text_or_empty(graph_.get(Datum::of_node(then), family.keys[0])));
  for (std::size_t proof = 0; proof < proofs; ++proof)
    family.records.at(proof)[print_of(then, family, proof).hash].push_back(record);
}

std::size_t CopiedRecords::count_keys(NodeId table, const Family& family) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      family.keys, [&](std::string_view key) { return graph_.find_slot(table, key).has_value(); }));
}

/// Those of which a table has most keys, the largest first.
std::vector<CopiedRecords::Family*> CopiedRecords::families_of(NodeId table) {
  std::vector<Family*> families;
  const auto consider = [&](Family* family) {
    const std::size_t size = family->keys.size();
    if (2 * graph_.keys(table).size() > size && 2 * count_keys(table, *family) > size)
      families.push_back(family);
  };
  for (const auto [key, value] : graph_.fields(table)) {
    auto led = families_by_lead_.find({graph_.text_or_empty(key), graph_.text_or_empty(value)});
    if (led == families_by_lead_.end()) led = families_by_lead_.find({graph_.text_or_empty(key), ""});
    if (led != families_by_lead_.end()) std::ranges::for_each(led->second, consider);
  }
  const auto own = families_.find(named_keys(table));
  if (own != families_.end() && std::ranges::count(families, &own->second) == 0) consider(&own->second);
  std::ranges::stable_sort(families, std::greater(),
                           [](const Family* family) { return family->keys.size(); });
  return families;
}

/// Whether a function sets up by name all the keys that a table has of them, so that it need be no copy.
bool CopiedRecords::is_spelt_out(NodeId table, Family& family) {
  const auto [answer, is_new] = family.is_spelt_out.try_emplace(graph_.shape(table));
  if (!is_new) return answer->second;
  const auto has_all = [&](const auto& entry) {
    return std::ranges::all_of(family.keys, [&](std::string_view key) {
      return !graph_.find_slot(table, key) ||
             std::ranges::count(entry.second.set_ups, key, &SetUp::name) != 0;
    });
  };
  const auto spells = [&](const auto& user) {
    const auto [file, is_first] = subjects_.try_emplace(user.first);
    if (is_first) {
      for (Subject& subject : find_subjects(context_.source.outline.today.file(user.first)->syntax()))
        file->second.emplace(subject.function, std::move(subject));
    }
    return std::any_of(file->second.lower_bound(user.second), file->second.upper_bound(user.second), has_all);
  };
  const auto& users = context_.source.usage().users;
  answer->second = users.contains(family.keys[0]) && std::ranges::any_of(users.at(family.keys[0]), spells);
  return answer->second;
}

std::optional<CopiedRecords::Match> CopiedRecords::match(NodeId table, Family& family) {
  const std::size_t size = family.keys.size();
  const bool has_all = count_keys(table, family) == size;
  for (std::size_t proof = 0; proof < proofs; ++proof) {
    const Print print = print_of(table, family, proof);
    const auto found = family.records.at(proof).find(print.hash);
    if (found == family.records.at(proof).end() || (!has_all && !print.is_telling) ||
        (print.values == 0 && (proof == by_id || proof == by_texts)))
      continue;
    // Each key counts, and so does each value that agrees.
    constexpr std::size_t too_much_for_chance = 3;
    const bool has_function = std::ranges::any_of(family.keys, [&](std::string_view key) {
      return is_closure(graph_, graph_.get(Datum::of_node(table), key));
    });
    const bool is_ample = size + print.values >= too_much_for_chance || (print.is_telling && has_function);
    if (!is_ample && size == 1 && graph_.keys(table).size() != 1) return std::nullopt;
    const bool is_likely = is_ample && print.values != 0 && !is_spelt_out(table, family);
    return Match{&found->second, is_likely && print.is_telling, is_likely};
  }
  return std::nullopt;
}

void CopiedRecords::note_parts(NodeId table, NodeId record) {
  for (const auto [key, part] : graph_.fields(state_.was[record])) {
    const Datum own = key.is(Kind::string) ? graph_.at(table, graph_, key) : Datum();
    if (!is_table(graph_, own) || !is_table(graph_, part) || state_.was[part.node()] == no_node) continue;
    // Play may have put another table there.
    const auto family = families_.find(named_keys(state_.was[part.node()]));
    if (family != families_.end() && 2 * count_keys(own.node(), family->second) > family->second.keys.size())
      parts_.try_emplace(own.node(), 1, part.node());
  }
}

std::vector<CopiedRecords::Match> CopiedRecords::find(NodeId table) {
  std::vector<Match> matches;
  if (parts_.contains(table)) matches.push_back({&parts_.at(table), true, true});
  std::set<std::string_view> explained;
  for (Family* family : matches.empty() ? families_of(table) : std::vector<Family*>()) {
    if (std::ranges::all_of(family->keys, [&](std::string_view key) { return explained.contains(key); }))
      continue;
    const std::optional<Match> found = match(table, *family);
    if (!found) continue;
    matches.push_back(*found);
    if (found->is_likely) explained.insert(family->keys.begin(), family->keys.end());
  }
  if (std::ranges::any_of(matches, &Match::is_likely))
    std::erase_if(matches, [](const Match& each) { return !each.is_likely; });
  if (matches.size() == 1 && matches[0].is_likely && matches[0].records->size() == 1)
    note_parts(table, matches[0].records->front());
  return matches;
}

}  // namespace moonstate::detail
