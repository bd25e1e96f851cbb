#pragma once

#include "graph/module_spans.hpp"
#include "merge/side.hpp"
#include "realm/realm.hpp"

namespace moonstate::detail {

/// Which module of a state has made an object.
class Makers {
 public:
  struct Module {
    std::string name;
    std::string file;
  };

  explicit Makers(Realm& realm);

  /// Null if none has.
  const Module* of(std::uint64_t stamp) const;
  std::set<std::string> files() const;
  /// Whether it is a script that no `require` has made a module too.
  bool is_private(std::string_view file) const { return private_files_.contains(file); }

 private:
  ModuleSpans spans_;
  std::map<std::uint64_t, Module> modules_;
  std::set<std::string, std::less<>> private_files_;
};

/// A capture of some values and of some modules, with what those modules held when they were made. Two states
/// know their objects to be the same by that, since play may have moved them on either side.
class ModuleView {
 public:
  /// The values are the top `count` of the stack. The collector must stay stopped while its origins are used.
  ModuleView(Realm& realm, const Makers& makers, int count, const std::set<std::string>& files);

  /// Whether one of those modules has made the node's object.
  bool is_of_module(NodeId id) const { return is_of_module_[id]; }
  bool has_changed(NodeId id) const;
  /// Whether those modules, as they were made, lead to each of their objects that these values lead to.
  bool explains(std::span<const Datum> values) const;
  Side side() const { return {graph, roots_, &was_, &ages_}; }

  Graph graph;
  StateCapture captured;
  /// The cells of file-level locals, by `file:name`.
  Roots locals;

 private:
  void add_boot_contents(const Basis& basis, const std::function<bool(std::uint64_t stamp)>& counts);

  Roots roots_;
  NodeLinks was_;
  NodeMap<std::uint32_t> ages_;
  NodeMap<bool> is_of_module_;
};

}  // namespace moonstate::detail
