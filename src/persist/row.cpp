#include <charconv>

#include "common/hash.hpp"
#include "persist/names.hpp"
#include "snapshot/content.hpp"
#include "snapshot/expect.hpp"

namespace moonstate::detail {
namespace {

constexpr int content_depth = 3;

std::uint64_t word_in(std::string_view text, std::size_t place) {
  const std::string_view digits = text.substr(std::min(text.size(), place * 16), 16);
  std::uint64_t word = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), word, 16);
  return word;
}

}  // namespace

Row::Row(const Graph& graph, NodeId table, bool of_entries)
    : graph_(graph), table_(table), of_entries_(of_entries) {
  const std::size_t end = of_entries ? graph.slots(table).size() : graph.items(table).size();
  while (of_entries && first_ < end && !graph.slot_key(table, first_).is_node()) ++first_;
  size_ = end - first_;
}

std::uint64_t Row::content(std::size_t place) {
  for (std::size_t i = contents_.size(); i < size_; ++i) {
    // An entry goes by its key, so that a patch may change its value.
    contents_.push_back(
        content_hash(graph_, of_entries_ ? graph_.slot_key(table_, first_ + i) : member(i), content_depth));
    sum_ += Hash().add(i).add(contents_[i]).value();
  }
  return contents_[place];
}

std::uint64_t Row::hash_of_others(std::size_t place) const {
  return sum_ - Hash().add(place).add(contents_[place]).value();
}

/// `keys` has a comma after each.
std::uint64_t Row::hash_of_fields(std::size_t place, std::string_view keys) const {
  Hash hash;
  for (std::size_t end = 0; (end = keys.find(',')) != std::string_view::npos; keys.remove_prefix(end + 1))
    hash.add(content_hash(graph_, graph_.get(member(place), keys.substr(0, end)), 0));
  return hash.value();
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
  if (record.is_node() && graph_.is_table(record.node())) {
    for (const std::string key : {"id", "name"}) {
      const Datum value = graph_.get(record, key);
      const bool can_tell = value.is(Kind::string) || value.is(Kind::integer);
      if (can_tell && by_fields(key + ",").at(hash_of_fields(place, key + ",")) == place)
        return out.add_record({{out.intern(key), out.adopt(graph_, value)}});
    }
    for (const auto [key, value] : graph_.fields(record.node())) {
      if (key.is(Kind::string) && !value.is_node()) keys.append(graph_.text(key)).push_back(',');
    }
    if (by_fields(keys).at(hash_of_fields(place, keys)) != place) keys.clear();
  }
  const bool is_unique =
      index("content", [&](std::size_t i) { return content(i); }).at(content(place)) == place;
  const std::string match = hex_word(content(place)) + hex_word(hash_of_others(place)) +
                            (keys.empty() ? "" : hex_word(hash_of_fields(place, keys)));
  return out.add_record({{out.intern(!of_entries_ ? "item"
                                     : is_key     ? "key"
                                                  : "entry"),
                          Datum::of_integer(static_cast<std::int64_t>(place) + 1)},
                         {out.intern("match"), out.add_string(match)},
                         {out.intern("fields"), keys.empty() ? Datum() : out.intern(keys)},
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
  if (!from.get(step, "twin").is_nil()) return std::nullopt;
  if (const auto same = look_up(by_content, word_in(match, 0))) return same;
  // The patch may have given every record a new field.
  const Datum keys = from.get(step, "fields");
  if (!keys.is(Kind::string) || !from.text(keys).ends_with(',')) return std::nullopt;
  return look_up(by_fields(std::string(from.text(keys))), word_in(match, 2));
}

}  // namespace moonstate::detail
