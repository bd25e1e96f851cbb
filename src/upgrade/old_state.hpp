// A save of format 1 or 2 has no baseline. Its names are sought in today's boot, which then stands for the
// one that it had, wherever the save does not say otherwise.
#pragma once

#include <memory>

#include "merge/saved_state.hpp"
#include "upgrade/identity/name_reader.hpp"
#include "upgrade/old_renaming.hpp"

namespace moonstate::detail {

struct UpgradeTerms {
  const Boot& boot;
  CodeCatalog& catalog;
  LoadTerms load;
  const Renames& renames;
  const KeepsGlobal& keeps_global;
};

std::unique_ptr<SavedState> upgrade_state(const Document& document, std::size_t index,
                                          const UpgradeTerms& terms, LoadReport& report);

/// What the steps of one upgrade share.
struct OldState {
  /// Makes a node of the save the one for a node of today's boot, unless either is taken.
  bool place(NodeId id, NodeId boot);
  Datum member(std::string_view name) const { return graph.get(state.self, name); }

  SavedState& state;
  Graph& graph;
  const OldBoot& boot;
  NameReader& names;
  /// By the nodes of today's boot.
  std::vector<NodeId> places;
};

/// The tables that a save has whole. In old_tables.cpp.
class WholeTables {
 public:
  explicit WholeTables(OldState& old) : old_(old), graph_(old.graph) {}

  void find_renamed_classes();
  void pair();
  /// Once the boot is in the graph: gives each what boot had left in it, as far as the save tells.
  void fill_in(const NodeMap<bool>& is_untouched);
  /// The classes that are gone from the game while objects have them.
  void note_lost_classes();

 private:
  void pair(Datum saved, NodeId boot);
  NodeId find_class(Datum entry, const std::set<NodeId>& taken);
  std::span<const Datum> function_entries() const;

  OldState& old_;
  Graph& graph_;
  std::vector<NodeId> paired_;
  std::unordered_map<NodeId, Datum> notes_, notes_by_boot_;
};

/// For a name that leads nowhere.
Problem problem_of_name(const OldState& old, NodeId id, const std::string& path, bool is_ambiguous);

}  // namespace moonstate::detail
