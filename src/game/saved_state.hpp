#pragma once

#include "game/engine.hpp"
#include "persist/resolve/resolve.hpp"

namespace moonstate::detail {

/// The `tick` and `random` of a save, or of a state's `$boot`.
std::int64_t read_tick(const Graph& document, Datum owner);
Random read_random(const Graph& document, Datum owner);

/// One of a save's `states`, on its way into a new GameState.
class SavedState {
 public:
  /// Repeats its boot, with the tick and the generator that it first had, and plans the rest. The state's
  /// collector stays stopped.
  SavedState(Engine& engine, std::shared_ptr<const Program> program, const Graph& document, Datum saved,
             const LoadTerms& terms);

  /// Unless the plan has refusals. The tasks that carry on are waiting again after it.
  void restore();
  /// Once the state is on the stack: runs the `<close>` handlers of stale tasks, and starts them again.
  void end_stale_tasks();
  void restart_stale_tasks();

  std::shared_ptr<GameState> state;
  Plan plan;

 private:
  void for_each_in(Handle& list, void (*take)(lua_State*, int));

  const Graph* document_;
  Handle ending_threads_;
  Handle restarting_tasks_;
};

}  // namespace moonstate::detail
