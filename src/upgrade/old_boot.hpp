// Formats 1 and 2 name boot's objects by paths, through one owner for each. This gives today's boot the same
// owners.
#pragma once

#include <map>

#include "capture/code_catalog.hpp"
#include "capture/state_capture.hpp"
#include "graph/module_spans.hpp"
#include "graph/walk.hpp"

namespace moonstate::detail {

/// Its nodes have the numbers that they have in the baseline.
class OldBoot {
 public:
  enum class Role : std::uint8_t {
    /// Saved by value, like what play makes.
    none,
    /// Saved as its name and its changes.
    named,
    /// A table that a global owns: saved whole.
    whole,
  };

  OldBoot(const Boot& boot, const CodeCatalog& code);

  const Graph& graph() const { return graph_; }
  const Origins& origins() const { return origins_; }
  Role role(NodeId id) const { return roles_[id]; }
  /// From its owner. A root has no parent.
  const Edge& edge(NodeId id) const { return edges_[id]; }
  std::uint32_t depth(NodeId id) const { return depths_[id]; }
  /// The node of a value that has a role, or else `no_node`.
  NodeId node_with_role(Datum value) const {
    return value.is_node() && role(value.node()) != Role::none ? value.node() : no_node;
  }
  /// Whether it is an upvalue that is no file-level local, and so may tell closures of the same code apart.
  bool is_own_cell(Datum value) const;

  /// `no_node` if there is none. A file-level local is the root `file:name`, and a module that of its name.
  NodeId root(std::string_view label) const;
  /// The same for a local of a file that ran more than once: that of its first run.
  NodeId first_run_local(std::string_view label) const;
  /// Of the root that owns it.
  const std::string& label_of_root(NodeId id) const;

 private:
  struct Root {
    enum class Kind { data, library, script };
    Kind kind = Kind::library;
    Datum value;
  };
  using OldRoots = std::map<std::string, Root, std::less<>>;

  std::uint64_t maker_of(NodeId id) const;
  void add_roots();
  void add_file_locals();
  void claim_all(const CodeCatalog& code);
  void make_pinned_whole(const Pins& pins);
  bool claim(Datum value, Edge edge);
  template <typename Follows>
  void spread(std::size_t from, Follows follows);

  const Baseline& baseline_;
  Graph graph_;
  const Origins& origins_;
  OldRoots roots_;
  OldRoots first_run_locals_;
  std::map<NodeId, std::string> labels_;
  std::vector<Role> roles_;
  std::vector<Edge> edges_;
  std::vector<std::uint32_t> depths_;
  std::vector<NodeId> claimed_;
};

inline constexpr std::string_view old_loaded_root = "(loaded)";
/// A longer name starts with the name of its parent.
inline constexpr std::uint32_t longest_flat_name = 24;

}  // namespace moonstate::detail
