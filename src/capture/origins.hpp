#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "graph/datum.hpp"
#include "vm/layout/call_site.hpp"

namespace moonstate::detail {

struct FunctionCode;

/// The Lua object that a node stands for. For a cell, that is a closure that has it.
struct Origin {
  std::uint64_t bits = 0;
  Raw::Type type = Raw::nil;
  /// For a cell: which upvalue, from 1.
  std::uint8_t upvalue = 0;
  /// False for what a load must make anew, even if boot has made its like.
  bool is_reusable = true;

  Raw raw() const { return {bits, type}; }
  bool is_cell() const { return upvalue != 0; }
};

/// What a capture knows of the nodes that it added, which are `first` and those after it.
struct Origins {
  struct Closure {
    NodeId node;
    const FunctionCode* code;
  };

  NodeId first = 0;
  std::vector<Origin> objects;
  /// 0 for a node that is only structure, and in a state without stamps.
  std::vector<std::uint64_t> stamps;
  /// In the order of their nodes.
  std::vector<Closure> closures;
  /// The functions and instructions at which frames wait.
  std::map<std::pair<const FunctionCode*, int>, CallSite> waits;
  /// The tables whose metatables list fields that are not saved.
  std::vector<NodeId> with_transient_fields;
  /// The tables whose contents were left out.
  std::set<NodeId> opaque;
  /// The files that may have run more than once, so that no local of theirs is the file's own.
  std::set<std::string, std::less<>> repeated_files;

  /// Those that scripts have required.
  std::set<std::string, std::less<>> c_modules;

  NodeId end() const { return first + static_cast<NodeId>(objects.size()); }
  const Origin& object(NodeId id) const { return objects[id - first]; }
  std::uint64_t stamp(NodeId id) const { return id - first < stamps.size() ? stamps[id - first] : 0; }
  /// Null unless the node is a closure.
  const FunctionCode* code_of(NodeId id) const {
    const auto found = std::ranges::lower_bound(closures, id, {}, &Closure::node);
    return found != closures.end() && found->node == id ? found->code : nullptr;
  }
};

}  // namespace moonstate::detail
