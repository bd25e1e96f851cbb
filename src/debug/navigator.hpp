#pragma once
#include "debug/line_trace.hpp"

namespace moonstate::detail {

/// Where a debugger stands, and the ways from there.
class Navigator {
 public:
  using Stop = Debugger::Stop;
  using Look = std::function<void(const TraceEvent&)>;

  Navigator(const Source& source, Options options, const DebugOptions& debugging);

  /// Calls `visit` while the game is at a position. Whatever that changes is undone.
  void look(Position at, const Look& visit);
  void look(const Look& visit) { look(position, visit); }
  /// For a call at an event that is being looked at.
  Scope scope_of(const TraceEvent& event, Debugger::Call call);
  /// The running task first.
  std::vector<std::pair<Realm*, WaitingTask>> list_tasks(const TraceEvent& event);

  void finish_tick();
  /// Plays on to the end of a turn, or of one in which a script fails.
  Stop play_to(std::int64_t turn, bool is_anew);
  Stop resume(std::optional<std::int64_t> ticks);
  Stop reverse();
  /// To the next line of this call or of one around it, less so many calls; or with none, to any.
  Stop step_forward(std::optional<int> calls_out);
  Stop step_back();
  /// In why.cpp.
  Stop why(const std::string& path, Debugger::Call call);
  /// With no program, it reads the scripts again.
  LoadReport reload(std::shared_ptr<const Program> program = nullptr);

  Timeline timeline;
  Stops stops;
  Position position;
  Stop stop;

 private:
  /// Says whether an event is one to stop at.
  using Goal = std::function<bool(const TraceEvent&)>;
  struct FoundChange {
    Position position;
    ChangeWatcher::Change change;
  };

  Stop arrive(const Hit& hit);
  void name_line(Stop& at, const Program& program, std::string_view chunk_name, int line);
  Stop arrive_at_end(std::int64_t turn, Stop::Reason reason, std::string message = {});
  std::optional<Hit> trace_forward(std::int64_t turn, const Goal& goal);
  std::optional<Hit> search_forward(std::int64_t turn, const Goal& goal);
  std::optional<Hit> break_in(std::int64_t turn);
  Stop run_forward(std::int64_t last, const Goal& goal, const std::function<void()>& after_turn = {});
  void catch_up_with_reload();
  std::int64_t horizon() const;

  std::optional<FoundChange> find_change_in(ChangeWatcher& watcher, Position until);
  std::optional<std::int64_t> find_turn_of_change(ChangeWatcher& watcher, std::int64_t last);
  std::optional<FoundChange> find_last_change(ChangeWatcher& watcher, Position until, bool& is_exact);

  std::optional<LineTrace> trace_;
  std::optional<std::int64_t> last_allowed_;
  /// The turn of the latest reload, and what that read.
  std::optional<std::int64_t> reloaded_at_;
  std::shared_ptr<const Program> reloaded_;
};

}  // namespace moonstate::detail
