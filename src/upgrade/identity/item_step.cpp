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

}  // namespace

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
