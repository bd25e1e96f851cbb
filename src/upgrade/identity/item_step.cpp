#include "upgrade/identity/item_step.hpp"

#include <charconv>

#include "base/hash.hpp"
#include "graph/expect.hpp"

namespace moonstate::detail {
namespace {

std::uint64_t word_in(std::string_view text, std::size_t place) {
  const std::string_view digits = text.substr(std::min(text.size(), place * hex_word_size), hex_word_size);
  std::uint64_t word = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), word, 16);
  return word;
}

bool tell_item_apart(ItemList& list, std::size_t place, const std::string& keys) {
  return list.find_by_fields(keys, list.hash_of_fields(place, keys)).place == place;
}

}  // namespace

Datum write_item_step(Graph& out, ItemList& list, std::size_t place, bool is_key) {
  const Datum record = list.is_of_entries() ? Datum() : list.member(place);
  std::string keys;
  if (record.is_node()) {
    for (const std::string_view key : identity_keys) {
      const Datum value = list.field(record, key);
      if (can_identify(value) && tell_item_apart(list, place, std::string(key) + ","))
        return out.add_record({{out.intern(key), out.adopt(list.graph(), value)}});
    }
    keys = list.scalar_keys(record);
    if (!tell_item_apart(list, place, keys)) keys.clear();
  }
  const std::uint64_t contents = list.hash_of_contents(place);
  const bool has_twin = list.find_by_contents(contents).is_ambiguous;
  const std::string match = hex_word(contents) + hex_word(list.hash_of_others(place)) +
                            (keys.empty() ? "" : hex_word(list.hash_of_fields(place, keys)));
  const auto whole_list = [&](ItemList::Opening opening) {
    if (list.is_of_entries() || !(keys.empty() || has_twin)) return Datum();
    const auto& all = list.all_keys(opening);
    return all ? out.intern(hex_word(list.hash_of_all(*all, opening)) + *all) : Datum();
  };
  const char* entry_part = is_key ? "key" : "entry";
  return out.add_record({{out.intern(list.is_of_entries() ? entry_part : "item"),
                          Datum::of_integer(static_cast<std::int64_t>(place) + 1)},
                         {out.intern("match"), out.add_string(match)},
                         {out.intern("fields"), keys.empty() ? Datum() : out.intern(keys)},
                         {out.intern("all"), whole_list(ItemList::Opening::lists)},
                         {out.intern("nested"), whole_list(ItemList::Opening::tables)},
                         {out.intern("twin"), has_twin ? Datum::of_boolean(true) : Datum()}});
}

ItemEvidence read_item_step(const Graph& from, Datum step) {
  for (const std::string_view key : identity_keys) {
    if (const Datum value = from.get(step, key); !value.is_nil())
      return {ItemEvidence::Fields{std::string(key) + ",", Hash().add(content_hash(from, value, 0)).value()}};
  }
  Datum number;
  for (const char* part : {"item", "entry", "key"}) number = number.is_nil() ? from.get(step, part) : number;
  const std::string_view match = expect_text(from, from.get(step, "match"), "a step's `match`");
  ItemEvidence evidence{.place = static_cast<std::size_t>(expect_integer(number, "a step's place")) - 1,
                        .contents = word_in(match, 0),
                        .others = word_in(match, 1),
                        .has_twin = !from.get(step, "twin").is_nil()};
  if (const Datum keys = from.get(step, "fields"); keys.is(Kind::string) && from.text(keys).ends_with(','))
    evidence.scalar_fields = {std::string(from.text(keys)), word_in(match, 2)};
  for (const auto& [key, fields] :
       {std::pair("all", &evidence.whole_list), {"nested", &evidence.nested_list}}) {
    if (const Datum all = from.get(step, key); all.is(Kind::string) && all.size() >= hex_word_size)
      *fields = {std::string(from.text(all).substr(hex_word_size)), word_in(from.text(all), 0)};
  }
  return evidence;
}

}  // namespace moonstate::detail
