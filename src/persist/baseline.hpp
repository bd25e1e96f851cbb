#pragma once

#include "persist/capture.hpp"

namespace moonstate::detail {

/// Where names start.
struct Root {
  enum class Kind {
    /// Its value is saved whole, as are the tables that it owns.
    data,
    /// A module, or a part of the base: it owns what modules made.
    library,
    script,
    /// A class that a module left in a global. It owns only what no library does.
    global_class,
  };

  Kind kind = Kind::library;
  Datum value;
};
using Roots = std::map<std::string, Root, std::less<>>;

/// The stamps between which modules were loading.
using Spans = std::vector<std::pair<std::uint64_t, std::uint64_t>>;
/// The start of the innermost span around a stamp, which tells the module that made the object; or 0.
std::uint64_t maker_of(const Spans& spans, std::uint64_t stamp);

/// A capture of a state, with one owner and so one path for each object. That of the end of boot is what
/// saves are written against.
class Baseline {
 public:
  enum class Role : std::uint8_t {
    /// Saved by value, like what play makes.
    none,
    /// Saved as its name and its changes.
    named,
    /// A table that a global owns: saved whole, and loaded into the one that boot makes.
    whole,
  };
  struct Edge {
    NodeId parent = no_node;
    std::uint32_t slot = 0;
    std::uint32_t depth = 0;
    bool is_key = false;
  };

  /// With `modules_only`, what no module made has no name.
  Baseline(Graph graph, Origins origins, Roots roots, const Spans& modules, const CodeIndex& code,
           bool modules_only);

  /// Gives the live objects the stamps that tell them from those of play, and by which `find` knows them.
  void stamp_objects(lua_State* L);
  void restamp(NodeId id, std::uint64_t stamp) { origins_.stamps[id] = stamp; }
  void index_stamps();
  /// The node, with a role, of the object that has this stamp.
  NodeId find(std::uint64_t stamp) const;

  const Graph& graph() const { return graph_; }
  const Origins& origins() const { return origins_; }
  Role role(NodeId id) const { return roles_[id]; }
  const Edge& edge(NodeId id) const { return edges_[id]; }
  /// Whether it is an upvalue that is no file-level local, and so may tell closures of the same code apart.
  bool is_own_cell(Datum value) const;
  /// `no_node` if there is none. A file-level local is the root `file:name`.
  NodeId root(std::string_view label) const;
  /// Of the root that owns it.
  const std::string& label_of_root(NodeId id) const;
  Root::Kind kind_of_root(NodeId id) const { return roots_.at(label_of_root(id)).kind; }

 private:
  void add_file_locals(const Spans& modules, const CodeIndex& code);
  void claim_all(const Spans& modules, const CodeIndex& code, bool modules_only);
  bool claim(Datum value, Edge edge);
  template <typename Follows>
  void spread(std::size_t from, Follows follows);

  Graph graph_;
  Origins origins_;
  Roots roots_;
  std::map<NodeId, std::string> labels_;
  std::vector<Role> roles_;
  std::vector<Edge> edges_;
  std::vector<NodeId> claimed_;
  /// For each era, its nodes by the rest of their stamps.
  std::vector<std::vector<NodeId>> by_stamp_;
};

}  // namespace moonstate::detail
