#pragma once

#include "game/following.hpp"
#include "game/patched_save.hpp"
#include "game/runner.hpp"
#include "plan/stand_ins.hpp"

namespace moonstate::detail {

/// The `tick` and `random` of a save, or of a state's `$boot`.
std::int64_t read_tick(const Graph& document, Datum owner);
Random read_random(const Graph& document, Datum owner);

/// One of a save's `states`, on its way into a new Realm. Call its members in their order here.
class SavedState {
 public:
  /// Repeats its boot, with the tick, the generator and the seeds that it first had. The state's collector
  /// stays stopped.
  SavedState(Runner& runner, std::shared_ptr<const Program> program, const PatchedSave& save, Datum saved);

  /// For a state that its host has booted.
  SavedState(std::shared_ptr<Realm> booted, const PatchedSave& save, Datum saved);
  /// The files that its boot has run and that the game which saved had not.
  std::vector<std::string> added_files() const;
  /// Makes the plan. Its refusals are none where stand-ins can do for all that is not found.
  void resolve(const LoadTerms& terms, bool is_patched);
  /// What the load would be refused for without them.
  std::vector<Problem> problems_of_stand_ins() const;
  /// Unless the plan has refusals. The tasks that carry on are waiting again after it.
  void restore();
  /// In place of that and of all that follows, for a lone value. It pushes the value.
  void restore_value();
  /// After the migrations.
  void follow_patch(LoadReport& report);
  /// Those of the stand-ins that can still be reached.
  std::vector<StandIns::Cause> causes_of_stand_ins();
  /// Once the state is on the stack: runs the `<close>` handlers of stale tasks.
  void end_stale_tasks();
  /// Starts those again, and then those of new scripts.
  void start_tasks();

  std::shared_ptr<Realm> state;
  Plan plan;

  /// What the plan is for.
  const Graph& document() const { return stand_ins_ ? stand_ins_->document : save_->document(); }

 private:
  void file_stand_ins(lua_State* L, Applier& applier) const;
  void for_each_in(Handle& list, void (*take)(lua_State*, int));

  const PatchedSave* save_;
  Datum saved_;
  std::unique_ptr<StandIns> stand_ins_;
  std::vector<Plan::Tuning> tunings_;
  Following following_;
  Handle ending_threads_;
  Handle restarting_tasks_;
};

}  // namespace moonstate::detail
