#pragma once

#include "debug/spot.hpp"
#include "debug/timeline.hpp"

namespace moonstate::detail {

/// A position, and why it is one to stop at.
struct Hit {
  Position position;
  Debugger::Stop::Reason reason = Debugger::Stop::Reason::step;
  std::string message = {};
  int id = 0;
};

/// Notices when a value changes, and knows the event whose code changed it.
class ChangeWatcher {
 public:
  struct Change {
    /// The last event before it; 0 if that is none of this turn.
    std::int64_t event;
    /// If not, it came with a boot, a load, a transition or a call of the host's.
    bool is_by_script;
    Sample before, after;
  };

  explicit ChangeWatcher(Spot its_spot) : spot(std::move(its_spot)) {}

  /// At the start of a turn, after a rollback or not.
  void begin(Player& player, bool has_moved = true);
  /// Null at the end of one.
  std::optional<Change> hear(Player& player, const TraceEvent* event);

  Spot spot;
  Sample sample;

 private:
  std::int64_t last_event_ = 0;
  bool was_script_ = false;
  std::vector<Realm*> stack_;
  const Runtime* last_runtime_ = nullptr;
};

/// The Source's file for the name of a chunk; or else that name.
class ChunkFiles {
 public:
  const std::string& of(const Program& program, std::string_view chunk_name);

 private:
  std::map<std::string, std::string, std::less<>> files_;
};

/// Breakpoints and watches.
class Stops {
 public:
  Debugger::Breakpoint add_breakpoint(const Program& program, const std::string& file, int line,
                                      const std::string& condition);
  /// Moves each breakpoint whose line has lost its code, and returns a notice for each in a file that
  /// differs.
  std::vector<std::string> follow_reload(const Program& before, const Program& after);
  int add_watch(std::string path, Spot spot, bool follows_path);
  void remove(int id);
  bool is_empty() const { return breakpoints_.empty() && watches_.empty(); }

  /// Before each turn that is searched.
  void begin(Timeline& timeline, std::int64_t turn);
  /// Adds the hits of an event. Those of watches are of the event before.
  void hear(Timeline& timeline, const TraceEvent& event, std::vector<Hit>& hits);
  /// Whether that has disturbed the game.
  bool has_disturbed = false;

  ChunkFiles files;

 private:
  struct Break {
    Debugger::Breakpoint place;
    std::string condition;
  };
  struct Watch {
    std::string path;
    ChangeWatcher watcher;
    bool follows_path;
  };

  int last_id_ = 0;
  std::int64_t turn_ = 0;
  std::int64_t last_line_ = 0;
  /// The first event since that line at which a coroutine failed; 0 if there is none.
  std::int64_t passed_error_ = 0;
  std::multimap<int, Break> breakpoints_;
  std::map<int, Watch> watches_;
};

}  // namespace moonstate::detail
