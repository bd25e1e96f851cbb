#include "apply/table_filler.hpp"

namespace moonstate::detail {

std::size_t TableFiller::store_run_of_numbers(std::span<const Datum> items, std::size_t first) {
  if (!inspector_.knows_layout()) return 0;
  std::size_t run = 0;
  for (; run < numbers_.size() && first + run < items.size(); ++run) {
    const Datum item = items[first + run];
    if (!item.is(Kind::integer) && !item.is(Kind::number)) break;
    numbers_[run] = {item.bits(), item.is(Kind::integer) ? Raw::integer : Raw::number};
  }
  if (run != 0) store_numbers(L_, -1, first, std::span(numbers_).first(run));
  return run;
}

std::uint32_t TableFiller::make_template(std::span<const Datum> keys) {
  constexpr std::size_t most_keys = 32;
  if (!inspector_.knows_layout() || keys.size() > most_keys) return 0;
  keys_.clear();
  for (const Datum key : keys) {
    // With any other key, the template fills nothing.
    push_text(L_, key.is(Kind::string) ? document_.text(key) : "");
    keys_.push_back(key.is(Kind::string) ? inspector_.at(-1) : Raw());
    lua_pop(L_, 1);
  }
  // The table keeps the keys alive.
  templates_.emplace_back(L_, keys_);
  return first_template + static_cast<std::uint32_t>(templates_.size()) - 1;
}

}  // namespace moonstate::detail
