#pragma once

#include <deque>
#include <memory>
#include <moonstate/snapshot.hpp>

#include "capture/state_capture.hpp"
#include "merge/renaming.hpp"
#include "merge/saved_state.hpp"
#include "upgrade/old_renaming.hpp"

namespace moonstate::detail {

/// A game's save of any format, with today's names for what a patch has renamed or moved. Nothing after it
/// asks which format that was.
class SavedGame {
 public:
  /// `today` must outlive it. `last_renamed` are the renames of the newest version that has any.
  SavedGame(Snapshot save, const SourceTree& today, Renames renames, const Renames::Names& last_renamed,
            KeepsGlobal keeps_global);
  SavedGame(const SavedGame&) = delete;
  SavedGame& operator=(const SavedGame&) = delete;
  ~SavedGame() = default;

  /// Only their names, boots and code are of use before `open`.
  const std::vector<StateRecord>& states() const { return states_; }
  const SavedOutline& outline(std::size_t state) const {
    return outlines_[std::min(state, outlines_.size() - 1)];
  }
  /// Whether a file that a state had run is another today, or none, or the save cannot tell.
  bool has_changed_files(std::size_t state) const {
    return has_changed_files_[std::min(state, outlines_.size() - 1)];
  }
  /// Whether it holds the whole of each state, so that a load with no patch needs nothing of today's boot.
  bool is_whole() const { return !programs_.empty(); }
  /// Once every state is open. A large save would otherwise lie beside its own copy and the heap that it
  /// fills.
  void release_document();
  /// Whether it knows a file's text as a chunk apart from that file, by a name that starts so.
  bool names_chunk(std::string_view start) const;

  /// `joins` gets the renames that would join two things of play's.
  std::unique_ptr<SavedState> open(std::size_t state, const Boot& boot, CodeCatalog& catalog, LoadTerms terms,
                                   LoadReport& report, std::vector<Join>& joins) const;

  /// Those of the renames that hold for a state.
  DataRenames data_renames(std::size_t state, std::size_t first_step) const;

 private:
  const Document& document() const { return save_.value().document(); }
  void apply(const Renames& renames);

  std::optional<Snapshot> save_;
  std::vector<Document::Program> programs_;

  Renames renames_;
  KeepsGlobal keeps_global_;
  std::vector<StateRecord> states_;
  std::deque<SavedOutline> outlines_;
  std::vector<bool> has_changed_files_;
};

}  // namespace moonstate::detail
