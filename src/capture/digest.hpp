#pragma once

#include <array>
#include <unordered_map>

#include "base/hash.hpp"
#include "graph/graph.hpp"
#include "vm/layout/heap_view.hpp"

namespace moonstate::detail {

/// A checksum in the making. A capture that has one puts its tables, closures and cells here, and leaves
/// their nodes empty.
///
/// An object is known by its rank in the order of creation, and the result is a sum over entries, so nothing
/// needs sorting but the objects' ages. It passes over what one state may be saved with in several ways:
/// fingerprints of code, and the bits of a NaN.
class Digest {
 public:
  static std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
    return Hash().add(a * 0xd6e8feb86659fd93U + b).add(0).add(0).value();
  }
  static std::uint64_t word_of(std::string_view text);
  /// For a value that is no object.
  std::uint64_t word_of(const HeapView& heap, Raw value) {
    if (value.type == Raw::integer) return Hash().add(value.bits).value();
    const Recent& recent = recent_strings_[value.bits / 32 % recent_strings_.size()];
    return value.type == Raw::short_string && recent.address == value.bits ? recent.word
                                                                           : word_of_other(heap, value);
  }

  void reserve(std::size_t objects);
  /// `sum` is that of `mix(key, value)` over an object's entries whose values are no objects.
  void add_scalars(NodeId holder, std::uint64_t sum) { entries_.push_back({sum, holder, no_node}); }
  void add_reference(NodeId holder, std::uint64_t key, NodeId target) {
    entries_.push_back({key, holder, target});
  }
  /// A cell has no rank, and is known by the closures that have it.
  void add_upvalue(NodeId closure, std::uint64_t name, NodeId cell) {
    upvalues_.push_back({name, closure, cell});
  }

  /// The graph has the rest: its births, its root, and the nodes of all other objects.
  std::uint64_t finish(const Graph& graph) const;

 private:
  struct Entry {
    std::uint64_t key;
    NodeId holder;
    NodeId target;
  };
  struct Recent {
    std::uint64_t address = 0;
    std::uint64_t word = 0;
  };

  std::uint64_t word_of_other(const HeapView& heap, Raw value);

  std::vector<Entry> entries_;
  std::vector<Entry> upvalues_;
  std::vector<Recent> recent_strings_{std::size_t{2048}};
  std::unordered_map<std::uint64_t, std::uint64_t> long_strings_;
};

}  // namespace moonstate::detail
