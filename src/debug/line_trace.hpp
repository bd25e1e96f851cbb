#pragma once

#include "debug/stops.hpp"

namespace moonstate::detail {

/// A call of one thread.
struct Activation {
  /// The innermost of a Lua function, if there is one.
  static std::optional<Activation> at(const TraceEvent& event);

  /// Whether an event is of this call, or of one around it.
  bool has(const TraceEvent& event) const {
    return event.kind != TraceEvent::Kind::seam && ObjectId::of_thread(event.thread) == thread &&
           event.is_within(depth);
  }
  /// Between turns: whether its thread has started, and has yet to end.
  bool is_alive(Player& player) const;

  ObjectId thread;
  int depth = 0;
};

/// The lines and returns of a turn up to a position. It is kept, so that further steps back need no replay.
class LineTrace {
 public:
  struct Step {
    std::int64_t event;
    Activation call;
    /// 0 for a return.
    int line;
    std::uint32_t chunk;
  };
  struct Chunk {
    std::string name;
    std::shared_ptr<const Program> program;
  };

  LineTrace(Timeline& timeline, Position until);

  bool covers(const Timeline& timeline, Position position) const {
    return generation_ == timeline.generation() && position.turn == until_.turn && position <= until_;
  }
  /// The call that is running at an event.
  std::optional<Activation> call_at(std::int64_t event) const;
  /// The last line before an event; with a call, the last of that call or of one around it. It moves the call
  /// outwards past each of its kind that has returned.
  const Step* last_line(std::int64_t before, std::optional<Activation>& call) const;
  const Chunk& chunk_of(const Step& step) const { return chunks_[step.chunk]; }

 private:
  void add(const TraceEvent& event);

  Position until_;
  std::uint64_t generation_;
  std::vector<Step> steps_;
  std::vector<Chunk> chunks_;
  std::map<std::pair<std::uint64_t, const char*>, std::uint32_t> chunk_places_;
  std::optional<Activation> last_call_;
};

}  // namespace moonstate::detail
