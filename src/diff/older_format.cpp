#include "diff/older_format.hpp"

#include <algorithm>
#include "document/sections.hpp"
#include "graph/content.hpp"
#include "graph/record_id.hpp"

namespace moonstate::detail {

Datum find_by_old_name(const Graph& whole, std::string_view state, const Graph& old, Datum name) {
  const std::span<const Datum> steps = name.is_node() ? old.items(name.node()) : std::span(&name, 1);
  if (steps.empty() || old.text_or_empty(steps[0]).starts_with('(')) return {};
  const std::vector<std::string> wanted = {std::string(state),
                                           ".<" + std::string(old.text_or_empty(steps[0])) + ">"};
  const std::vector<Section> sections = sections_of(whole);
  const auto section = std::ranges::find(sections, wanted, &Section::steps);
  Datum at = section == sections.end() ? Datum() : section->value;
  for (const Datum step : steps.subspan(1)) {
    at = inside_cell(whole, at);
    if (!at.is_node()) return {};
    const Datum id = identity_of(old, step).value;
    const auto items = whole.items(at.node());
    const auto record = std::ranges::find_if(items, [&](Datum item) {
      return !id.is_nil() && same_scalar(whole, identity_of(whole, item).value, old, id);
    });
    at = record != items.end() ? *record : whole.at(at.node(), old, step);
  }
  return at;
}

}  // namespace moonstate::detail
