#pragma once

#include "plan/closures.hpp"
#include "plan/frame_routes.hpp"

namespace moonstate::detail {

/// Decides which tasks and coroutines carry on, and checks their frames: the VM trusts its registers.
class CoroutinePlanner {
 public:
  CoroutinePlanner(Resolution& resolution, FunctionFinder& functions, ClosurePlanner& closures)
      : work_(resolution), document_(resolution.document), functions_(functions), closures_(closures) {}

  /// An entry of `$tasks`. These come before any `plan`.
  void plan_task(Datum task);
  void plan(NodeId id);
  /// After all else. A closure must not keep a local that its task's new code no longer shares with it.
  void refuse_severed_cells();

 private:
  std::span<const Datum> frames_of(Datum thread) const;
  std::span<const Datum> registers_of(Datum frame) const;
  bool has_code_for(Datum value);
  /// Its message is the end of a sentence, such as "waits inside ..., which has changed".
  std::optional<Problem> staleness_of(Datum thread);
  std::optional<Problem> staleness_of_frame(Datum frame, const FunctionMatch& match);
  bool has_same_shape(Datum frame, const FunctionCode& code) const;
  std::optional<Problem> staleness_of_task(Datum thread);
  void settle_stale(Problem problem, const std::string& subject, const std::string& link, StaleTasks outcome);
  void reach_contents(Datum thread);
  Plan::Coroutine plan_suspended(NodeId id);
  std::vector<Datum> pending_closes(Datum thread);
  Plan::Frame plan_lua_frame(Datum saved);
  void follow_route(const FrameRoute& route, Plan::Frame& frame);
  void check_registers(const Plan::Frame& frame);
  std::vector<int> read_closes(Datum frame, int first, int end) const;
  Plan::Frame plan_c_frame(Datum saved, bool is_innermost);
  void plan_continuation(Datum saved, bool is_innermost, Plan::Frame& frame);

  Resolution& work_;
  const Graph& document_;
  FunctionFinder& functions_;
  ClosurePlanner& closures_;
  FrameRouter router_{work_};
  std::vector<std::pair<NodeId, const FunctionCode*>> severed_cells_;
  /// The coroutines that end with a stale task, and those of tasks that carry on.
  NodeMap<bool> is_retired_;
  NodeMap<bool> is_task_;
  NodeMap<bool> is_open_;
};

}  // namespace moonstate::detail
