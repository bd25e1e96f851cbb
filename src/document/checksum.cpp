#include "document/checksum.hpp"

#include <cmath>
#include <cstring>

#include "base/hash.hpp"

namespace moonstate::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "text is hashed by its words");

/// Goes breadth first, and knows each node by its turn.
class Checksummer {
 public:
  explicit Checksummer(const Graph& graph)
      : graph_(graph), turns_(graph.size()), shape_hashes_(graph.shape_count()) {
    queue_.reserve(graph.size());
  }

  std::uint64_t run() {
    for (const char* key : {"tick", "random", "host"}) add(graph_.get(graph_.root, key));
    for (const Datum state : graph_.items(graph_.get(graph_.root, "states").node())) {
      for (const char* key : {"name", "globals", "shared", "kept", "sections"}) add(graph_.get(state, key));
      add(graph_.get(state, Tag::tasks));
    }
    // NOLINTNEXTLINE(*-loop-convert): it grows meanwhile.
    for (std::size_t next = 0; next < queue_.size(); ++next) add_node(queue_[next]);
    return hash_.value();
  }

 private:
  std::uint64_t word_of(Datum value) {
    if (value.is_node()) {
      std::uint32_t& turn = turns_[value.node()];
      if (turn == 0) {
        queue_.push_back(value.node());
        turn = static_cast<std::uint32_t>(queue_.size());
      }
      return turn;
    }
    if (!value.is(Kind::string))
      return value.is(Kind::number) && std::isnan(value.number()) ? 1 : value.bits();
    Hash hash;
    for (std::string_view text = graph_.text(value); !text.empty();
         text.remove_prefix(std::min<std::size_t>(text.size(), 8))) {
      std::uint64_t word = 0;
      std::memcpy(&word, text.data(), std::min<std::size_t>(text.size(), 8));
      hash.add(word);
    }
    return hash.add(value.size()).value();
  }

  void add(Datum value) { hash_.add(word_of(value)).add(static_cast<std::uint64_t>(value.kind())); }

  void add_node(NodeId id) {
    const auto keys = graph_.keys(id);
    const auto slots = graph_.slots(id);
    // Keys that are objects come last, and their shape is their table's alone.
    std::uint64_t& shape = shape_hashes_[graph_.shape(id)];
    if (shape == 0) {
      Hash of_keys;
      for (const Datum key : keys) of_keys.add(word_of(key)).add(static_cast<std::uint64_t>(key.kind()));
      shape = of_keys.value();
    }
    hash_.add(shape + slots.size());
    hash_.add(graph_.birth(id).rank);
    if (const TableLayout* layout = graph_.layout(id); layout != nullptr && graph_.has_holes(id))
      hash_.add(std::uint64_t{layout->array_size} << 32 | layout->limit);
    if (keys.empty() || !keys[0].is(Kind::tag)) {
      for (const Datum value : slots) add(value);
      return;
    }
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
      const Datum key = graph_.slot_key(id, slot);
      if (key == Tag::frames) {
        add_frames(slots[slot]);
      } else if (key != Tag::code && key != Tag::index) {
        add(slots[slot]);
      }
    }
  }

  void add_frames(Datum frames) {
    for (const Datum frame : graph_.items(frames.node())) {
      for (const auto [key, value] : graph_.fields(frame.node())) {
        if (graph_.text(key) == "code") continue;
        add(key);
        add(value);
      }
    }
  }

  const Graph& graph_;
  std::vector<std::uint32_t> turns_;
  std::vector<std::uint64_t> shape_hashes_;
  std::vector<NodeId> queue_;
  Hash hash_;
};

}  // namespace

std::uint64_t checksum_of(const Graph& document) { return Checksummer(document).run(); }

}  // namespace moonstate::detail
