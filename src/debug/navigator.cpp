#include "debug/navigator.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "base/fail.hpp"
#include "game/calls.hpp"

namespace moonstate::detail {
namespace {

using EventKind = TraceEvent::Kind;
using StopReason = Debugger::Stop::Reason;

std::string line_of_text(const std::string* text, int line) {
  std::string_view rest = text == nullptr || line < 1 ? std::string_view() : std::string_view(*text);
  for (; line > 1 && !rest.empty(); --line) {
    rest.remove_prefix(std::min(rest.find_first_of("\r\n"), rest.size()));
    rest.remove_prefix(std::min<std::size_t>(rest.starts_with("\r\n") ? 2 : 1, rest.size()));
  }
  rest = rest.substr(0, rest.find_first_of("\r\n"));
  return std::string(rest.substr(std::min(rest.find_first_not_of(" \t"), rest.size())));
}

}  // namespace

Navigator::Navigator(const Source& source, Options options, const DebugOptions& debugging)
    : timeline(source, std::move(options), debugging), position{timeline.first() - 1} {
  stop = {StopReason::start, timeline.first()};
  if (timeline.input.session) last_allowed_ = timeline.input.last_tick;
  if (debugging.ticks) last_allowed_ = timeline.first() + *debugging.ticks;
}

void Navigator::look(Position at, const Look& visit) {
  if (at.event == Position::end) {
    timeline.seek(at.turn);
    timeline.disturb();
    return visit({});
  }
  const bool has_missed = timeline.run(at.turn, [&](const TraceEvent& event) {
    if (event.index == at.event) visit(event);
    return event.index == at.event;
  });
  if (has_missed)
    fail(
        "tick {} plays differently each time, so a binding has state that `save_host` lacks; `verify "
        "--rollback` finds it",
        at.turn);
}

std::vector<std::pair<Realm*, WaitingTask>> Navigator::list_tasks(const TraceEvent& event) {
  std::vector<std::pair<Realm*, WaitingTask>> tasks(1);
  if (event.thread != nullptr)
    tasks[0] = {static_cast<Realm*>(Runtime::of(event.thread).realm),
                {{.state = Runtime::of(event.thread).name}, event.calls()}};
  for (Realm* state : timeline.player().realms()) {
    for (WaitingTask& task : waiting_tasks(*state)) tasks.emplace_back(state, std::move(task));
  }
  return tasks;
}

Scope Navigator::scope_of(const TraceEvent& event, Debugger::Call call) {
  CallStack calls = event.calls();
  if (call.task != 0) {
    auto tasks = list_tasks(event);
    if (call.task >= tasks.size()) fail("there is no task {}", call.task);
    calls = std::move(tasks[call.task].second.calls);
  }
  if (call.frame >= calls.size() && call.frame != 0) fail("there is no frame {}", call.frame);
  return Scope(timeline.player().realms(), calls.empty() ? std::nullopt : std::optional(calls[call.frame]),
               &timeline.tracer().is_interrupted);
}

void Navigator::name_line(Stop& at, const Program& program, std::string_view chunk_name, int line) {
  at.file = stops.files.of(program, chunk_name);
  at.line = line;
  if (program.spelling_if_there(at.file)) at.text = line_of_text(program.text(at.file), line);
}

Debugger::Stop Navigator::arrive(const Hit& hit) {
  Stop found{hit.reason, hit.position.turn, "", 0, "", hit.message, hit.id};
  look(hit.position, [&](const TraceEvent& event) {
    const CallStack calls = event.calls();
    if (!calls.empty())
      name_line(found, *Runtime::of(event.thread).program, calls[0].record.source,
                calls[0].record.currentline);
  });
  if (hit.position.event != Position::end) timeline.show_output(hit.position.turn, hit.position.event);
  position = hit.position;
  return stop = found;
}

Debugger::Stop Navigator::arrive_at_end(std::int64_t turn, StopReason reason, std::string message) {
  position = {turn};
  if (message.empty() && timeline.has_ended(turn)) message = "the game has ended";
  return stop = {reason, std::max(turn, timeline.first()), "", 0, "", std::move(message)};
}

/// A run without hooks has been interrupted. This finds a line of that turn, well into it.
std::optional<Hit> Navigator::break_in(std::int64_t turn) {
  constexpr std::int64_t well_into = 1'000'000;
  Hit hit{{turn - 1}, StopReason::paused};
  timeline.tracer().is_interrupted = false;
  timeline.run(turn, [&](const TraceEvent& event) {
    if (event.kind == EventKind::line) hit.position = {turn, event.index};
    return event.index >= well_into + (position.turn == turn ? position.event : 0);
  });
  return hit;
}

void Navigator::finish_tick() {
  if (position.turn < timeline.first() || position.event != Position::end)
    play_to(std::max(position.turn, timeline.first()), false);
  if (position.event != Position::end) fail("it was interrupted");
}

LoadReport Navigator::reload(std::shared_ptr<const Program> program) {
  Game* game = timeline.player().game();
  if (game == nullptr) fail("only a Game can be reloaded: an engine reloads its own scripts");
  timeline.seek(position.turn);
  timeline.disturb();
  timeline.outputs.clear();
  timeline.player().world().is_replaying = false;
  Runner& runner = *game->runner();
  const std::shared_ptr<const Program> before = reloaded_ ? reloaded_ : runner.program;
  if (!program) program = std::make_shared<const Program>(before->source());
  LoadReport report = reload_with(runner, program);
  timeline.keep_edit(position.turn, "reload");
  timeline.user_calls.insert({position.turn, {"gap", "reloaded the scripts"}});
  timeline.show_output(position.turn + 1);
  timeline.forget_after(position.turn);
  reloaded_at_ = position.turn;
  reloaded_ = program;
  for (const std::string& notice : stops.follow_reload(*before, *program)) timeline.tell(notice);
  return report;
}

void Navigator::catch_up_with_reload() {
  if (!reloaded_at_ || *reloaded_at_ <= position.turn || position.turn < timeline.first()) return;
  for (const std::string& line : reload(reloaded_).lines()) timeline.tell(line);
  timeline.tell(fmt::format("the edited scripts play from tick {} on", position.turn + 1));
}

Debugger::Stop Navigator::play_to(std::int64_t last, bool is_anew) {
  if (!is_anew && last <= timeline.last()) return arrive_at_end(last, StopReason::tick);
  if (!is_anew) position = std::max(position, Position{timeline.last()});
  for (std::int64_t turn = position.turn + (position.event == Position::end ? 1 : 0);
       turn <= last && !timeline.has_ended(turn - 1); ++turn) {
    const bool is_whole_turn = position.event == Position::end;
    if (is_whole_turn && is_anew) catch_up_with_reload();
    if (is_whole_turn && is_anew && timeline.has_edit_after(turn - 1)) timeline.forget_after(turn - 1);
    if (timeline.tracer().is_interrupted && is_whole_turn) return arrive_at_end(turn - 1, StopReason::paused);
    if (turn > timeline.last()) {
      if (!timeline.run(turn)) return arrive(break_in(turn).value());
      timeline.keep(turn);
      stop.tick = turn;
      timeline.show_output(turn);
    }
    position = {turn};
    if (is_whole_turn && timeline.has_failed(turn)) return arrive_at_end(turn, StopReason::error);
  }
  return arrive_at_end(position.turn, StopReason::tick);
}

std::int64_t Navigator::horizon() const {
  if (last_allowed_ && position < Position{*last_allowed_}) return *last_allowed_;
  constexpr std::int64_t past_the_input = 10'000;
  return std::max(position.turn, timeline.input.last_tick) + past_the_input;
}

std::optional<Hit> Navigator::trace_forward(std::int64_t turn, const Goal& goal) {
  std::vector<Hit> hits;
  const bool is_at_change = stop.reason == StopReason::change;
  stops.begin(timeline, turn);
  timeline.run(turn, [&](const TraceEvent& event) {
    const Position here{turn, event.index};
    stops.hear(timeline, event, hits);
    // The line at which it stands may change a value. That is news, unless it is why it stands there.
    for (Hit& hit : hits) {
      if (hit.reason == StopReason::change && hit.position == position && !is_at_change) hit.position = here;
    }
    std::erase_if(hits, [&](const Hit& hit) { return hit.position <= position; });
    if (here > position && goal && goal(event)) hits.push_back({here});
    if (here > position && event.kind == EventKind::line && timeline.tracer().is_interrupted)
      hits.push_back({here, StopReason::paused});
    return !hits.empty();
  });
  return hits.empty() ? std::nullopt : std::optional(hits[0]);
}

/// Without a hit, the turn has been played to its end.
std::optional<Hit> Navigator::search_forward(std::int64_t turn, const Goal& goal) {
  const bool is_new = turn > timeline.last();
  // The first turn may fail as it boots, which ends it.
  if (!goal && stops.is_empty() && position.event == Position::end && turn != timeline.first()) {
    if (is_new && !timeline.run(turn)) return break_in(turn);
    const bool has_failed = is_new ? std::ranges::count(timeline.outputs, Timeline::Output::Kind::error,
                                                        &Timeline::Output::kind) != 0
                                   : timeline.has_failed(turn);
    if (is_new && !has_failed) timeline.keep(turn);
    if (!has_failed) return std::nullopt;
  }
  std::optional<Hit> hit = trace_forward(turn, goal);
  if (is_new && stops.has_disturbed && timeline.player().playback.value().has_lacked) {
    // Once it has been played undisturbed, its answers are known.
    if (!timeline.run(turn)) return break_in(turn);
    hit = trace_forward(turn, goal);
  }
  if (hit) return hit;
  if (stops.has_disturbed && is_new && !timeline.run(turn)) return break_in(turn);
  if (!stops.has_disturbed || is_new) timeline.keep(turn);
  return std::nullopt;
}

Debugger::Stop Navigator::run_forward(std::int64_t last, const Goal& goal,
                                      const std::function<void()>& after_turn) {
  for (std::int64_t turn = position.turn + (position.event == Position::end ? 1 : 0);
       turn <= last && !timeline.has_ended(turn - 1); ++turn) {
    if (!goal && position.event == Position::end) catch_up_with_reload();
    if (timeline.tracer().is_interrupted && position.event == Position::end)
      return arrive_at_end(turn - 1, StopReason::paused);
    const bool is_new = turn > timeline.last();
    stop.tick = turn;
    if (const std::optional<Hit> hit = search_forward(turn, goal)) return arrive(*hit);
    if (is_new) timeline.show_output(turn);
    position = {turn};
    if (after_turn) after_turn();
  }
  const bool is_over = timeline.has_ended(position.turn) || position.turn == last_allowed_;
  return arrive_at_end(position.turn, is_over ? StopReason::end : StopReason::tick);
}

Debugger::Stop Navigator::resume(std::optional<std::int64_t> ticks) {
  if (!ticks) return run_forward(horizon(), {});
  const std::int64_t last = std::max(position.turn, timeline.first()) + *ticks;
  return run_forward(
      last_allowed_ && position < Position{*last_allowed_} ? std::min(last, *last_allowed_) : last, {});
}

Debugger::Stop Navigator::reverse() {
  for (std::int64_t turn = position.turn; turn >= timeline.first(); --turn) {
    if (timeline.tracer().is_interrupted && turn < position.turn)
      return arrive_at_end(turn, StopReason::paused);
    if (stops.is_empty() && turn <= timeline.last() && !timeline.has_failed(turn)) continue;
    std::optional<Hit> last;
    std::vector<Hit> hits;
    stops.begin(timeline, turn);
    timeline.run(turn, [&](const TraceEvent& event) {
      stops.hear(timeline, event, hits);
      for (Hit& hit : hits) {
        if (hit.position < position) last = std::move(hit);
      }
      hits.clear();
      return Position{turn, event.index} >= position;
    });
    if (last) return arrive(*last);
  }
  if (timeline.last() < timeline.first()) return stop;
  return arrive_at_end(timeline.first(), StopReason::start, "there is no stop before this");
}

Debugger::Stop Navigator::step_forward(std::optional<int> calls_out) {
  std::optional<Activation> own;
  if (calls_out)
    look([&](const TraceEvent& event) {
      own = event.kind == EventKind::error || event.kind == EventKind::passed_error ? std::nullopt
                                                                                    : Activation::at(event);
    });
  if (own) own->depth -= *calls_out;
  const auto goal = [&](const TraceEvent& event) {
    if (own && event.kind == EventKind::return_to && own->has(event)) own->depth = event.depth();
    // Once its outermost call has returned, any line will do.
    if (own && own->depth <= 0 && own->has(event)) own.reset();
    return event.kind == EventKind::line && (!own || own->has(event));
  };
  return run_forward(horizon(), goal, [&] {
    if (own) timeline.seek(position.turn);
    if (own && !own->is_alive(timeline.player())) own.reset();
  });
}

Debugger::Stop Navigator::step_back() {
  std::optional<Activation> own;
  for (std::int64_t turn = position.turn; turn >= timeline.first(); --turn) {
    if (timeline.tracer().is_interrupted && turn < position.turn)
      return arrive_at_end(turn, StopReason::paused);
    const Position until = std::min(position, Position{turn});
    if (!trace_ || !trace_->covers(timeline, until)) trace_.emplace(timeline, until);
    if (turn == position.turn) own = trace_->call_at(position.event);
    const LineTrace::Step* step = trace_->last_line(until.event, own);
    if (step == nullptr && own) {
      timeline.seek(turn - 1);
      if (own->is_alive(timeline.player())) continue;
      // It was the first line of its task.
      own.reset();
      step = trace_->last_line(until.event, own);
    }
    if (step == nullptr) continue;
    position = {turn, step->event};
    stop = {StopReason::step, turn};
    name_line(stop, *trace_->chunk_of(*step).program, trace_->chunk_of(*step).name, step->line);
    return stop;
  }
  stop.message = "no line ran before this";
  stop.reason = StopReason::start;
  return stop;
}

}  // namespace moonstate::detail
