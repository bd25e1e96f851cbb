#include "graph/importer.hpp"

namespace moonstate::detail {

Datum Importer::take(Datum value) {
  if (!value.is_node()) return into_.adopt(from_, value);
  if (links_[value.node()] == no_node)
    link(value.node(), added.emplace_back(into_.add_node(), value.node()).first);
  return Datum::of_node(links_[value.node()]);
}

void Importer::fill(NodeId ours, NodeId theirs) {
  std::vector<Datum> items;
  items.reserve(from_.items(theirs).size());
  for (const Datum item : from_.items(theirs)) items.push_back(take(item));
  std::vector<Field> fields = from_.fields(theirs);
  for (Field& field : fields) field = {take(field.key), take(field.value)};
  into_.define(ours, items, fields);
  if (items.empty() && from_.shape(theirs) == Graph::list_shape) into_.define_list(ours, {});
  const TableLayout* layout = from_.layout(theirs);
  into_.set_layout(ours, layout == nullptr ? std::nullopt : std::optional(*layout));
}

void Importer::finish() {
  for (; filled_ < added.size(); ++filled_) {
    const auto [ours, theirs] = added[filled_];
    if (!is_opaque || !is_opaque(theirs)) fill(ours, theirs);
  }
}

}  // namespace moonstate::detail
