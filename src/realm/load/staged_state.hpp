#pragma once

#include <moonstate/value.hpp>

#include "merge/merge.hpp"
#include "merge/module_records.hpp"
#include "realm/load/lent_changes.hpp"
#include "realm/load/state_filler.hpp"
#include "upgrade/saved_game.hpp"

namespace moonstate::detail {

/// One of a save's states, on its way into a realm. It holds the state as a graph too, which each merge
/// changes and which is then loaded. Call its members in their order here.
class StagedState {
 public:
  /// Has the site boot it.
  StagedState(LoadSite& site, const SavedGame& game, std::size_t index, LoadTerms terms, LoadReport& report);

  /// The files that its boot has run and that the game which saved had not.
  std::set<std::string> added_files() const;
  /// Merges, if there is a patch, and makes the plan. Returns what refuses the load; stand-ins do not.
  std::vector<Problem> prepare(bool has_new_version, MergeTerms terms,
                               std::vector<const SourceChange*> sources_below);
  /// Whether it has a `source`.
  bool is_patched() const { return source_.has_value(); }
  /// For each that this load has made, what the load would be refused for without it.
  std::map<NodeId, Problem> stand_ins() const;
  void apply();

  /// Gives the graph what the realm holds now.
  void read_back();
  /// Runs `work` while the realm's data has the names that it had before a step of the renames.
  void with_names_before(std::size_t step, const std::function<void()>& work);
  void merge_after_migrations(std::string_view first_migration);
  void end_merges();
  /// Once scripts have run, each also says what holds it now.
  std::vector<Problem> find_reachable_stand_ins(bool has_migrated);

  /// The problems of those `lacks` that are still there.
  std::vector<Problem> find_lacks();

  SavedState& saved() { return *saved_; }
  const SourceChange& source() const { return source_.value(); }
  const MergeTerms& merge_terms() const { return merge_terms_; }
  StateFiller& filler() { return filler_.value(); }

  const std::shared_ptr<Realm> realm;
  /// The late modules that have changed, and those that boot no longer requires.
  std::vector<ModuleRecord> changed_modules;
  std::set<std::string> returned_scripts;
  /// Of all its merges.
  std::vector<Lack> lacks;
  struct {
    Loans as_saved, before_migrations;
  } loans;

 private:
  const StateRecord& record() const { return game_.states()[index_]; }
  void take_as_saved();
  std::vector<Problem> take_patch();
  void learn_chance();
  Merged merge_with_boot();
  void expect_readable_files() const;
  void note_new_scripts() const;
  void doubt_new_host_objects(const Merged& merged);
  void edit(const std::function<void(Present&)>& change);

  LoadSite& site_;
  const SavedGame& game_;
  std::size_t index_;
  LoadTerms terms_;
  LoadReport& report_;
  std::unique_ptr<SavedState> saved_;
  std::optional<StateFiller> filler_;
  /// These are for a patched load.
  std::optional<SourceChange> source_;
  /// Those of the patched states that it covers, whose scripts have made some of what it holds.
  std::vector<const SourceChange*> sources_below_;
  MergeTerms merge_terms_;
  std::vector<Join> joins_;
  Chance chance_;
  bool is_repeatable_ = false;
};

}  // namespace moonstate::detail
