#include "capture/digest.hpp"

#include <cmath>
#include <cstring>

#include "base/large_memory.hpp"
#include "graph/walk.hpp"

namespace moonstate::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "text is hashed by its words");

std::uint64_t bits_of_number(std::uint64_t bits) {
  return std::isnan(std::bit_cast<double>(bits)) ? ~std::uint64_t{0} : bits;
}

/// The word by which each node is known. One without a rank, such as a permanent or a frame, is known by its
/// contents.
class NodeWords {
 public:
  explicit NodeWords(const Graph& graph) : graph_(graph), words_(graph.size()) {
    for (NodeId id = 0; id < graph.births.size(); ++id) {
      if (graph.births[id].rank != 0) words_[id] = Digest::mix(Raw::table, graph.births[id].rank) | 1;
    }
  }

  void offer(NodeId cell, std::uint64_t word) { words_[cell] = std::max(words_[cell], word | 1); }
  std::uint64_t operator[](NodeId id) { return words_[id] != 0 ? words_[id] : find(id); }

  std::uint64_t of_contents(NodeId id) {
    for_each_child(graph_, id, [&](Edge, NodeId child) { (*this)[child]; });
    return sum_slots(id);
  }

 private:
  std::uint64_t find(NodeId start) {
    constexpr std::uint64_t is_open = 2;
    for (std::vector<NodeId> path = {start}; !path.empty();) {
      const NodeId id = path.back();
      if (words_[id] == 0) {
        words_[id] = is_open;
        for_each_child(graph_, id, [&](Edge, NodeId child) {
          if (words_[child] == 0) path.push_back(child);
        });
        continue;
      }
      if (words_[id] == is_open) words_[id] = sum_slots(id) | 1;
      path.pop_back();
    }
    return words_[start];
  }

  std::uint64_t of_known(Datum value) {
    if (value.is_node()) return words_[value.node()];
    if (!value.is(Kind::string))
      return Digest::mix(static_cast<std::uint64_t>(value.kind()),
                         value.is(Kind::number) ? bits_of_number(value.bits()) : value.bits());
    const auto [text, is_new] = texts_.try_emplace(value.bits());
    return is_new ? text->second = Digest::word_of(graph_.text(value)) : text->second;
  }

  std::uint64_t sum_slots(NodeId id) {
    std::uint64_t sum = graph_.shape(id) == Graph::list_shape ? 2 : 0;
    const auto slots = graph_.slots(id);
    for (std::size_t slot = 0; slot < slots.size(); ++slot)
      sum += Digest::mix(of_known(graph_.slot_key(id, slot)), of_known(slots[slot]));
    return sum;
  }

  const Graph& graph_;
  std::vector<std::uint64_t> words_;
  std::unordered_map<std::uint64_t, std::uint64_t> texts_;
};

}  // namespace

std::uint64_t Digest::word_of(std::string_view text) {
  Hash hash;
  hash.add(text.size());
  for (; text.size() >= sizeof(std::uint64_t); text.remove_prefix(sizeof(std::uint64_t))) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data(), sizeof word);
    hash.add(word).add(0);
  }
  std::uint64_t rest = 0;
  for (const char byte : text) rest = rest << 8 | static_cast<unsigned char>(byte);
  return hash.add(rest).add(0).value();
}

std::uint64_t Digest::word_of_other(const HeapView& heap, Raw value) {
  if (value.type == Raw::short_string) {
    Recent& recent = recent_strings_[value.bits / 32 % recent_strings_.size()];
    recent = {value.bits, word_of(heap.text(value))};
    return recent.word;
  }
  if (value.type != Raw::long_string)
    return mix(value.type, value.type == Raw::number ? bits_of_number(value.bits) : 0);
  const auto [text, is_new] = long_strings_.try_emplace(value.bits);
  return is_new ? text->second = word_of(heap.text(value)) : text->second;
}

void Digest::reserve(std::size_t objects) { reserve_large(entries_, entries_.size() + 3 * objects); }

std::uint64_t Digest::finish(const Graph& graph) const {
  NodeWords words(graph);
  std::uint64_t sum = 0;
  for (const Entry& upvalue : upvalues_) words.offer(upvalue.target, mix(words[upvalue.holder], upvalue.key));
  for (const auto* all : {&entries_, &upvalues_}) {
    for (const Entry& entry : *all)
      sum += mix(words[entry.holder] + (entry.target == no_node ? 0 : 3 * words[entry.target]), entry.key);
  }
  for (NodeId id = 0; id < graph.births.size(); ++id) {
    if (graph.births[id].rank == 0) continue;
    if (!graph.slots(id).empty()) sum += mix(words[id], words.of_contents(id));
    if (const TableLayout* layout = graph.layout(id))
      sum += mix(~words[id], std::uint64_t{layout->array_size} << 32 | layout->limit);
  }
  return mix(sum, words[graph.root.node()]);
}

}  // namespace moonstate::detail
