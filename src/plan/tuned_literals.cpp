#include "plan/tuned_literals.hpp"

#include "base/hash.hpp"
#include "syntax/literals.hpp"

namespace moonstate::detail {

void TunedLiterals::add_file(std::string_view old, std::span<const std::uint32_t> todays) {
  while (const std::optional<std::uint32_t> hash = take_short_hash(old)) --changes_[*hash];
  for (const std::uint32_t hash : todays) ++changes_[hash];
}

int TunedLiterals::change_of(Place place, const Graph& graph, Datum value) const {
  Literal literal;
  switch (value.kind()) {
    case Kind::boolean: literal = value.boolean(); break;
    case Kind::integer: literal = value.integer(); break;
    case Kind::number: literal = value.number(); break;
    case Kind::string: literal = graph.text(value); break;
    default: return 0;
  }
  // The table's constructor may stand alone, as in `M.sword = {...}`.
  for (const std::string_view record : {place.record, std::string_view()}) {
    const auto found = changes_.find(literal_hash(record, place.key, literal));
    if (found != changes_.end()) return found->second;
  }
  return 0;
}

}  // namespace moonstate::detail
