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
  };

  Kind kind = Kind::library;
  Datum value;
};
using Roots = std::map<std::string, Root, std::less<>>;

/// The stamps between which modules were loading.
using Spans = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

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
  /// Otherwise it is of some moment in play.
  bool is_of_boot() const { return !modules_only_; }
  /// `no_node` if there is none. A file-level local is the root `file:name`.
  NodeId root(std::string_view label) const;
  const std::string& label_of_root(NodeId id) const { return labels_.at(id); }

 private:
  void add_file_locals(const Spans& modules, const CodeIndex& code);
  void claim_all(const Spans& modules, const CodeIndex& code);
  bool claim(Datum value, Edge edge);
  template <typename Follows>
  void spread(std::size_t from, Follows follows);

  Graph graph_;
  Origins origins_;
  Roots roots_;
  bool modules_only_;
  std::map<NodeId, std::string> labels_;
  std::vector<Role> roles_;
  std::vector<Edge> edges_;
  std::vector<NodeId> claimed_;
  /// For each era, its nodes by the rest of their stamps.
  std::vector<std::vector<NodeId>> by_stamp_;
};

}  // namespace moonstate::detail
