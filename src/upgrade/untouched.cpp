#include "upgrade/untouched.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "graph/content.hpp"
#include "graph/expect.hpp"

namespace moonstate::detail {
namespace {

/// A global's tables of one wear share at most this many hashes.
constexpr std::size_t most_batches = 64;

/// Goes breadth first through the tables that are saved by value, and meets each once for all globals.
class TableWalk {
 public:
  explicit TableWalk(const Graph& graph) : graph_(graph) {}

  /// `visit(table, parent)` says whether to go on into it. `parent` counts those for which it said so.
  template <typename Visit>
  void run(std::span<const Datum> starts, Visit visit) {
    const auto meet = [&](Datum value, std::size_t parent) {
      if (!value.is_node() || is_met_[value.node()]) return;
      is_met_.set(value.node(), true);
      const auto keys = graph_.keys(value.node());
      const bool is_plain = keys.empty() || !keys[0].is(Kind::tag) || keys[0] == Tag::meta;
      if (is_plain && visit(value.node(), parent)) queue_.push_back(value.node());
    };
    std::size_t next = queue_.size();
    for (const Datum start : starts) meet(start, queue_.size());
    for (; next < queue_.size(); ++next) {
      for (const Datum value : graph_.slots(queue_[next])) meet(value, next);
    }
  }

 private:
  const Graph& graph_;
  NodeMap<bool> is_met_;
  std::vector<NodeId> queue_;
};

template <typename Visit>
void for_each_batch(std::span<const NodeId> tables, Visit visit) {
  const std::size_t size = (tables.size() + most_batches - 1) / most_batches;
  for (std::size_t at = 0; at < tables.size(); at += size)
    visit(tables.subspan(at, std::min(size, tables.size() - at)));
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

}  // namespace

Untouched read_untouched(const Graph& document, Datum state) {
  Untouched read;
  const Datum listed = document.get(state, "untouched");
  if (listed.is_nil()) return read;
  std::vector<Field> entries = document.fields(expect_table(document, listed, "`untouched`"));
  std::stable_partition(entries.begin(), entries.end(),
                        [](const Field& entry) { return entry.key.size() != 0; });
  TableWalk walk(document);
  FieldHasher hasher(document);
  for (const auto [key, entry] : entries) {
    Untouched::Global& global = read.globals.emplace_back();
    global.name = expect_text(document, key, "a key of `untouched`");
    std::string_view text = expect_text(document, entry, "an entry of `untouched`");
    std::string_view head = take_word(text);
    if (!head.empty()) global.wear = static_cast<Wear>(head[0]);
    head.remove_prefix(std::min<std::size_t>(head.size(), 1));
    global.hash = take_short_hash(head).value_or(0);
    std::vector<Datum> starts = {document.get(document.get(state, "globals"), global.name)};
    if (global.wear == Wear::untouched && hasher.hash_value(starts[0]) != global.hash)
      global.wear = Wear::touched;
    for (const Datum note : expect_list(
             document, global.name.empty() ? document.get(document.get(state, Tag::boot), "tables") : Datum(),
             "`tables`"))
      starts.push_back(document.get(note, "is"));

    std::string_view wears = take_word(text);
    std::array<std::vector<NodeId>, 2> by_wear;
    walk.run(starts, [&](NodeId table, std::size_t) {
      const Wear wear = wears.empty() ? Wear::made_in_play : static_cast<Wear>(wears[0]);
      wears.remove_prefix(std::min<std::size_t>(wears.size(), 1));
      if (wear == Wear::made_in_play) return false;
      read.wear.set(table, wear == Wear::pinned ? wear : Wear::touched);
      if (wear != Wear::pinned) by_wear[wear == Wear::untouched ? 0 : 1].push_back(table);
      return true;
    });
    std::string_view hashes = take_word(text);
    for_each_batch(by_wear[0], [&](std::span<const NodeId> batch) {
      std::uint32_t sum = 0;
      for (const NodeId table : batch) sum += hasher.hash_fields(table);
      const std::optional<std::uint32_t> hash = take_short_hash(hashes);
      for (const NodeId table : batch) read.wear.set(table, hash == sum ? Wear::untouched : Wear::touched);
    });
  }
  return read;
}

}  // namespace moonstate::detail
