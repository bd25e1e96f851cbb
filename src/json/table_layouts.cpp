#include <array>
#include <utility>

#include "json/runs.hpp"
#include "json/side_fields.hpp"

namespace moonstate::detail {
namespace {

enum LayoutPart : std::size_t {
  gaps,
  array_sizes,
  hints,
  entry_counts,
  last_frees,
  links,
  keys,
  layout_parts
};

class LayoutWriter {
 public:
  LayoutWriter() {
    for (std::string& text : texts_) runs_.emplace_back(text);
  }

  void add(std::int64_t gap, const TableLayout& layout) {
    runs_[gaps].add(gap);
    runs_[array_sizes].add(layout.array_size);
    runs_[hints].add(layout.array_size - layout.limit);
    runs_[entry_counts].add(std::ssize(layout.entries));
    if (!layout.entries.empty()) runs_[last_frees].add(layout.last_free);
    std::uint64_t previous = 0;
    for (const auto& [key, next] : layout.entries) {
      runs_[links].add(std::int64_t{next} * 2 + (key ? 1 : 0));
      if (!key) continue;
      const auto bits = static_cast<std::uint64_t>(*key);
      runs_[keys].add(static_cast<std::int64_t>(bits - std::exchange(previous, bits)));
    }
  }

  std::string finish(LayoutPart first) {
    std::string text;
    for (std::size_t part = first; part < layout_parts; ++part) {
      runs_[part].flush();
      text += texts_[part] + '/';
    }
    return text.erase(text.find_last_not_of('/') + 1);
  }

 private:
  std::array<std::string, layout_parts> texts_;
  std::vector<RunWriter> runs_;
};

}  // namespace

std::string write_layout(const TableLayout& layout) {
  LayoutWriter writer;
  writer.add(0, layout);
  return writer.finish(array_sizes);
}

std::string write_layouts(const Graph& graph, const Traversal& traversal) {
  if (!graph.has_layouts()) return "";
  LayoutWriter writer;
  std::int64_t gap = 0;
  for (const NodeId id : traversal.order) {
    ++gap;
    if (const TableLayout* layout = graph.layout(id); layout != nullptr && !graph.has_holes(id))
      writer.add(std::exchange(gap, 0), *layout);
  }
  return writer.finish(gaps);
}

void LayoutReader::start(std::string_view text, bool has_gaps) {
  runs_.clear();
  for (std::size_t part = 0; part < layout_parts; ++part)
    runs_.emplace_back(part == gaps && !has_gaps ? "" : take_part(text));
}

void LayoutReader::read_next(NodeId id) {
  const auto take = [&](LayoutPart part) {
    return static_cast<std::uint64_t>(runs_[part].next().value_or(0));
  };
  const std::uint64_t array_size = take(array_sizes);
  const std::uint64_t hint = take(hints);
  const std::uint64_t count = take(entry_counts);
  // Lua's parts are under half full only where values have been cleared.
  const std::uint64_t room = spare_slots_ + 4 * graph_.slots(id).size();
  if (array_size > room || count > room - array_size || array_size + count > INT32_MAX) {
    runs_.assign(layout_parts, RunReader(""));
    return;
  }
  spare_slots_ = std::min(spare_slots_, room - array_size - count);
  TableLayout layout{static_cast<std::uint32_t>(array_size), static_cast<std::uint32_t>(array_size - hint)};
  if (count != 0) layout.last_free = static_cast<std::uint32_t>(take(last_frees));
  layout.entries.resize(count);
  std::uint64_t key = 0;
  for (TableLayout::Entry& entry : layout.entries) {
    const std::uint64_t link = take(links);
    entry.next = static_cast<std::int32_t>(static_cast<std::int64_t>(link) >> 1);
    if ((link & 1) != 0) entry.key = static_cast<std::int64_t>(key += take(keys));
  }
  if (graph_.is_table(id)) graph_.set_layout(id, std::move(layout));
}

void LayoutReader::read_one(NodeId id, std::string_view text) {
  start(text, false);
  read_next(id);
}

void LayoutReader::read_all(const Traversal& traversal, std::string_view text) {
  start(text, true);
  std::uint64_t place = 0;
  while (const std::optional<std::int64_t> gap = runs_[gaps].next()) {
    if (*gap <= 0 || (place += static_cast<std::uint64_t>(*gap)) > traversal.order.size()) return;
    // After a hand edit the place may be another table's, whose own layout must stay.
    const NodeId id = traversal.order[place - 1];
    std::optional<TableLayout> own =
        graph_.layout(id) != nullptr ? std::optional(*graph_.layout(id)) : std::nullopt;
    read_next(id);
    if (graph_.has_holes(id)) graph_.set_layout(id, std::move(own));
  }
}

}  // namespace moonstate::detail
