#pragma once

#include "game/rehearsal.hpp"

namespace moonstate::detail {

/// A load in two steps. Making it builds new states beside the running ones; if that fails, or it is dropped,
/// nothing has changed. Keep the runner from rest meanwhile.
class Load {
 public:
  enum class Purpose { load, reload };

  Load(Runner& runner, const Snapshot& snapshot, std::shared_ptr<const Program> program, Purpose purpose,
       const LoadOptions& options = {});

  const LoadReport& report() const { return report_; }
  /// Swaps the new states in, and tells their scripts.
  LoadReport commit();

 private:
  /// Puts back what a load has changed of the runner, unless it is dismissed.
  struct Undo {
    explicit Undo(Runner& its_runner);
    Undo(const Undo&) = delete;
    Undo& operator=(const Undo&) = delete;
    ~Undo();

    Runner* runner;
    std::int64_t tick;
    Random random;
  };

  Rehearsal rehearse_changed_modules(const PatchedSave& save, Datum saved, const LoadTerms& terms);
  /// Returns the refusals of the states that are gone.
  std::vector<Problem> boot(const PatchedSave& save, std::span<const Datum> saved, const LoadTerms& terms);
  void swap_in(const Runner::Stack& stack);
  /// Returns whether that has undone something that boot did to the host.
  bool restore_host(const Graph& document);
  void report_orphans(Realm& state);
  void settle_stand_ins(Missing missing);
  std::vector<Realm*> game_states() const;
  void refuse_losses() const;

  Runner& runner_;
  Undo undo_;
  std::optional<Runner::HostUndo> host_undo_;
  std::shared_ptr<const Program> program_;
  Purpose purpose_;
  LoadOptions options_;
  std::vector<SavedState> states_;
  LoadReport report_;
};

}  // namespace moonstate::detail
