#pragma once

#include <mutex>

#include "capture/code_catalog.hpp"
#include "capture/origins.hpp"
#include "graph/module_spans.hpp"
#include "graph/walk.hpp"

// In goes a capture of a state; out comes an owner, and so a path, for each of its objects. It knows no save,
// and touches no lua_State.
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

inline constexpr const char* globals_root = "(globals)";
inline constexpr const char* shared_root = "(shared)";
inline constexpr const char* loaded_root = "(loaded)";
inline constexpr const char* modules_root = "(modules)";
inline constexpr const char* transient_root = "(transient)";
inline constexpr const char* walks_root = "(walks)";
inline constexpr const char* lent_root = "(lent)";
inline constexpr const char* borrowed_root = "(borrowed)";
inline constexpr const char* hidden_root = "(hidden)";
inline constexpr const char* kept_root = "(kept)";

/// What a capture of a whole state found, besides its graph.
struct StateCapture {
  Origins origins;
  Roots roots;
  ModuleSpans module_spans;
  Datum tasks;
  /// A weak table from each stand-in to what it stands for. Nil if there is none.
  Datum stand_ins;
  /// A further value that its caller asked for.
  Datum extra;
  /// The files that `dofile` and the like have run, and those that are repeated.
  std::set<std::string> files_run_by_path;
};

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
  /// With `modules_only`, what no module made has no name.
  Baseline(Graph graph, StateCapture captured, const CodeCatalog& code, bool modules_only);

  // These two say what no patch may tune, and come before `choose_stamps`. They are in pins.cpp.

  /// Pins what has changed since an earlier capture, at boot's first random draw: that is a world.
  void pin_changes_since(const Graph& earlier, const StateCapture& captured);
  /// Pins these globals, the tables with these stamps, and all the tables that they own, which become whole.
  void pin(const std::set<std::string>& globals, const std::set<std::uint64_t>& stamps);
  bool is_pinned(NodeId id) const { return id < is_pinned_.size() && is_pinned_[id]; }
  bool is_pinned(std::string_view global) const { return pinned_globals_.contains(global); }
  /// The `hash_fields` of a table that is whole. Any thread may ask.
  std::uint32_t hash_of_fields(NodeId id) const;

  /// Chooses the stamps that tell its objects from those of play, and by which `find` knows them. The caller
  /// gives them to the live objects.
  void choose_stamps();
  void restamp(NodeId id, std::uint64_t stamp) { origins_.stamps[id] = stamp; }
  void index_stamps();
  /// The node, with a role, of the object that has this stamp.
  NodeId find(std::uint64_t stamp) const;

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
  const ModuleSpans& module_spans() const { return module_spans_; }
  /// Whether it is an upvalue that is no file-level local, and so may tell closures of the same code apart.
  bool is_own_cell(Datum value) const;
  /// `no_node` if there is none. A file-level local is the root `file:name`.
  NodeId root(std::string_view label) const;
  /// The same for a local of a file that ran more than once: that of its first run.
  NodeId first_run_local(std::string_view label) const;
  /// Of the root that owns it.
  const std::string& label_of_root(NodeId id) const;
  Root::Kind kind_of_root(NodeId id) const { return roots_.at(label_of_root(id)).kind; }

 private:
  std::uint64_t maker_of(NodeId id) const { return module_spans_.maker_of(origins_.stamp(id)); }
  void add_file_locals();
  void claim_all(const CodeCatalog& code, bool modules_only);
  bool claim(Datum value, Edge edge);
  template <typename Follows>
  void spread(std::size_t from, Follows follows);

  Graph graph_;
  Origins origins_;
  Roots roots_;
  Roots first_run_locals_;
  ModuleSpans module_spans_;
  std::map<NodeId, std::string> labels_;
  std::vector<Role> roles_;
  std::vector<Edge> edges_;
  std::vector<std::uint32_t> depths_;
  std::vector<NodeId> claimed_;
  std::vector<bool> is_pinned_;
  std::set<std::string, std::less<>> pinned_globals_;
  mutable std::once_flag has_field_hashes_;
  mutable std::vector<std::uint32_t> field_hashes_;
  /// For each era, its nodes by the rest of their stamps.
  std::vector<std::vector<NodeId>> by_stamp_;
};

}  // namespace moonstate::detail
