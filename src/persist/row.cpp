#include "persist/row.hpp"

#include <algorithm>
#include <charconv>

#include "common/hash.hpp"
#include "snapshot/expect.hpp"

namespace moonstate::detail {
namespace {

constexpr int content_depth = 3;
constexpr std::size_t most_row_keys = 16;

std::uint64_t word_in(std::string_view text, std::size_t place) {
  const std::string_view digits = text.substr(std::min(text.size(), place * hex_word_size), hex_word_size);
  std::uint64_t word = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), word, 16);
  return word;
}

/// `keys` has a comma after each.
template <typename Visit>
void for_each_key(std::string_view keys, Visit visit) {
  for (std::size_t end = 0; (end = keys.find(',')) != std::string_view::npos; keys.remove_prefix(end + 1))
    visit(keys.substr(0, end));
}

}  // namespace

Row::Row(const Baseline& baseline, NodeId table, bool of_entries)
    : baseline_(baseline), graph_(baseline.graph()), table_(table), of_entries_(of_entries) {
  parts_.cell = [&baseline](Datum cell) { return baseline.is_own_cell(cell); };
  const std::size_t end = of_entries ? graph_.slots(table).size() : graph_.items(table).size();
  while (of_entries && first_ < end && !graph_.slot_key(table, first_).is_node()) ++first_;
  size_ = end - first_;
}

std::uint64_t Row::content(std::size_t place) {
  for (std::size_t i = contents_.size(); i < size_; ++i) {
    // An entry goes by its key, so that a patch may change its value.
    contents_.push_back(content_hash(graph_, of_entries_ ? graph_.slot_key(table_, first_ + i) : member(i),
                                     content_depth, parts_));
    sum_ += Hash().add(i).add(contents_[i]).value();
  }
  return contents_[place];
}

std::uint64_t Row::hash_of_others(std::size_t place) const {
  return sum_ - Hash().add(place).add(contents_[place]).value();
}

Datum Row::field(Datum record, std::string_view key) const {
  const Datum value = graph_.get(record, key);
  if (!record.is_node() || graph_.is_table(record.node())) return value;
  if (key == "$fn") return graph_.get(record, Tag::fn);
  return parts_.cell(value) ? inside_cell(graph_, value) : Datum();
}

std::string Row::scalar_keys(Datum record) const {
  std::string keys = graph_.has(record.node(), Tag::fn) ? "$fn," : "";
  for (const Datum key : graph_.keys(record.node())) {
    const Datum value = key.is(Kind::string) ? field(record, graph_.text(key)) : Datum();
    if (!value.is_nil() && !value.is_node()) keys.append(graph_.text(key)).push_back(',');
  }
  return keys;
}

std::uint64_t Row::hash_of_fields(std::size_t place, std::string_view keys) const {
  Hash hash;
  for_each_key(keys,
               [&](std::string_view key) { hash.add(content_hash(graph_, field(member(place), key), 0)); });
  return hash.value();
}

/// Visits each value in the items, and in the lists that they own, after its table's number and its key. Such
/// a list, or a record, is visited as nil and then part by part.
template <typename Visit>
void Row::for_each_part(Visit visit) const {
  std::vector<std::pair<NodeId, int>> queue = {{table_, 0}};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const auto [id, depth] = queue[next];
    const std::size_t items = graph_.items(id).size();
    for (std::size_t slot = 0; slot < (depth == 0 ? items : graph_.slots(id).size()); ++slot) {
      const Datum value = graph_.slots(id)[slot];
      const bool is_opened = slot < items && depth < content_depth && value.is_node() &&
                             graph_.is_table(value.node()) && baseline_.edge(value.node()).parent == id &&
                             baseline_.edge(value.node()).slot == slot;
      if (is_opened) queue.emplace_back(value.node(), depth + 1);
      visit(next, graph_.slot_key(id, slot), is_opened ? Datum() : value);
    }
  }
}

/// Nothing if they are too many to write with each step.
const std::optional<std::string>& Row::all_keys() {
  if (std::exchange(has_sought_keys_, true)) return all_keys_;
  std::set<std::string_view> keys;
  for_each_part([&](std::size_t, Datum key, Datum) {
    if (key.is(Kind::string) && keys.size() <= most_row_keys) keys.insert(graph_.text(key));
  });
  const auto has_comma = [](std::string_view key) { return key.find(',') != std::string_view::npos; };
  if (keys.size() > most_row_keys || std::ranges::any_of(keys, has_comma)) return all_keys_;
  all_keys_.emplace();
  for (const std::string_view key : keys) all_keys_->append(key).push_back(',');
  return all_keys_;
}

/// Neither a field with another key nor new code changes it.
std::uint64_t Row::hash_of_all(const std::string& keys) {
  const auto [found, is_new] = hashes_of_all_.try_emplace(keys);
  if (!is_new) return found->second;
  std::set<std::string_view> counted;
  for_each_key(keys, [&](std::string_view key) { counted.insert(key); });
  const FunctionParts parts{false, parts_.cell};
  Hash hash;
  for_each_part([&](std::size_t owner, Datum key, Datum value) {
    if (key.is(Kind::tag) || (key.is(Kind::string) && !counted.contains(graph_.text(key)))) return;
    hash.add(owner)
        .add(content_hash(graph_, key, 0))
        .add(content_hash(graph_, value, content_depth - 1, parts));
  });
  return found->second = hash.value();
}

template <typename HashOf>
const Row::Index& Row::index(const std::string& kind, HashOf hash_of) {
  const auto [found, is_new] = indexes_.try_emplace(kind);
  for (std::size_t i = 0; is_new && i < size_; ++i) {
    const auto [entry, is_first] = found->second.emplace(hash_of(i), i);
    if (!is_first) entry->second = several;
  }
  return found->second;
}

const Row::Index& Row::by_fields(const std::string& keys) {
  return index(keys, [&](std::size_t i) { return hash_of_fields(i, keys); });
}

Datum Row::write_step(Graph& out, std::size_t slot, bool is_key) {
  const std::size_t place = slot - first_;
  const Datum record = of_entries_ ? Datum() : member(place);
  std::string keys;
  if (record.is_node()) {
    for (const std::string key : {"id", "name"}) {
      const Datum value = field(record, key);
      const bool can_tell = value.is(Kind::string) || value.is(Kind::integer);
      if (can_tell && by_fields(key + ",").at(hash_of_fields(place, key + ",")) == place)
        return out.add_record({{out.intern(key), out.adopt(graph_, value)}});
    }
    keys = scalar_keys(record);
    if (by_fields(keys).at(hash_of_fields(place, keys)) != place) keys.clear();
  }
  const bool is_unique =
      index("content", [&](std::size_t i) { return content(i); }).at(content(place)) == place;
  const std::string match = hex_word(content(place)) + hex_word(hash_of_others(place)) +
                            (keys.empty() ? "" : hex_word(hash_of_fields(place, keys)));
  const bool goes_by_all = !of_entries_ && (keys.empty() || !is_unique) && all_keys();
  return out.add_record({{out.intern(!of_entries_ ? "item"
                                     : is_key     ? "key"
                                                  : "entry"),
                          Datum::of_integer(static_cast<std::int64_t>(place) + 1)},
                         {out.intern("match"), out.add_string(match)},
                         {out.intern("fields"), keys.empty() ? Datum() : out.intern(keys)},
                         {out.intern("all"),
                          goes_by_all ? out.intern(hex_word(hash_of_all(*all_keys_)) + *all_keys_) : Datum()},
                         {out.intern("twin"), is_unique ? Datum() : Datum::of_boolean(true)}});
}

std::optional<std::size_t> Row::find(const Graph& from, Datum step, bool& is_unsure) {
  const auto look_up = [&](const Index& among, std::uint64_t hash) {
    const auto found = among.find(hash);
    is_unsure = is_unsure || (found != among.end() && found->second == several);
    return found == among.end() || found->second == several ? std::nullopt
                                                            : std::optional(first_ + found->second);
  };
  for (const std::string key : {"id", "name"}) {
    const Datum value = from.get(step, key);
    if (!value.is_nil())
      return look_up(by_fields(key + ","), Hash().add(content_hash(from, value, 0)).value());
  }
  is_unsure = size_ != 0;
  Datum number = from.get(step, of_entries_ ? "entry" : "item");
  if (number.is_nil()) number = from.get(step, "key");
  const auto place = static_cast<std::size_t>(expect_integer(number, "a step's place")) - 1;
  const std::string_view match = expect_text(from, from.get(step, "match"), "a step's `match`");
  const Index& by_content = index("content", [&](std::size_t i) { return content(i); });
  if (place < size_ && hash_of_others(place) == word_in(match, 1)) return first_ + place;
  // The patch may have given every record a new field, or new code.
  if (const Datum all = from.get(step, "all");
      all.is(Kind::string) && all.size() >= hex_word_size && place < size_) {
    const std::string_view text = from.text(all);
    if (hash_of_all(std::string(text.substr(hex_word_size))) == word_in(text, 0)) return first_ + place;
  }
  if (!from.get(step, "twin").is_nil()) return std::nullopt;
  if (const auto same = look_up(by_content, word_in(match, 0))) return same;
  const Datum keys = from.get(step, "fields");
  if (!keys.is(Kind::string) || !from.text(keys).ends_with(',')) return std::nullopt;
  return look_up(by_fields(std::string(from.text(keys))), word_in(match, 2));
}

}  // namespace moonstate::detail
