#include <fmt/format.h>

#include <algorithm>
#include <moonstate/debugger.hpp>

#include "base/fail.hpp"
#include "debug/navigator.hpp"
#include "debug/variables.hpp"
#include "script/bindings/host_values.hpp"
#include "script/tasks/scheduler.hpp"
#include "tools/recording/line.hpp"

namespace moonstate {

using namespace detail;

struct Debugger::Parts : Navigator {
  using Navigator::Navigator;

  /// An interruption is for the call that it came in.
  Parts& fresh() {
    timeline.tracer().is_interrupted = false;
    return *this;
  }

  template <typename Read>
  auto read(Position at, Call call, Read reader) {
    std::optional<decltype(reader(std::declval<Scope&>()))> result;
    look(at, [&](const TraceEvent& event) {
      Scope scope = scope_of(event, call);
      result.emplace(reader(scope));
    });
    return std::move(result).value();
  }

  Values values_at(Position at, const std::string& expressions) {
    return read(at, {}, [&](Scope& scope) {
      Values values;
      const int count = scope.evaluate(expressions);
      protect(
          scope.realm().L(),
          [&](lua_State* L) {
            for (int index = 1; index <= count; ++index) values.push_back(detail::value_at(L, index, false));
          },
          count);
      return values;
    });
  }
};

Debugger::Debugger(const Source& source, Options options, const DebugOptions& debugging)
    : parts_(std::make_unique<Parts>(source, std::move(options), debugging)) {}
Debugger::Debugger(Debugger&&) noexcept = default;
Debugger& Debugger::operator=(Debugger&&) noexcept = default;
Debugger::~Debugger() = default;

const Debugger::Stop& Debugger::stop() const { return parts_->stop; }
std::int64_t Debugger::first_tick() const { return parts_->timeline.first(); }
std::int64_t Debugger::last_tick() const { return parts_->timeline.last(); }
std::string Debugger::game_name() const { return parts_->timeline.player().program().manifest().name; }

Debugger::Stop Debugger::step(std::int64_t ticks) {
  return parts_->fresh().play_to(std::max(parts_->position.turn, first_tick()) + ticks, true);
}

Debugger::Stop Debugger::go_to(std::int64_t tick) {
  if (tick < first_tick()) fail("tick {} is not in the history, which starts at {}", tick, first_tick());
  return parts_->fresh().play_to(tick, false);
}

Debugger::Stop Debugger::resume(std::optional<std::int64_t> ticks) { return parts_->fresh().resume(ticks); }
Debugger::Stop Debugger::reverse() { return parts_->fresh().reverse(); }
Debugger::Stop Debugger::next() { return parts_->fresh().step_forward(0); }
Debugger::Stop Debugger::prev() { return parts_->fresh().step_back(); }
Debugger::Stop Debugger::into() { return parts_->fresh().step_forward(std::nullopt); }
Debugger::Stop Debugger::out() { return parts_->fresh().step_forward(1); }
Debugger::Stop Debugger::why(const std::string& path, Call call) { return parts_->fresh().why(path, call); }
void Debugger::interrupt() noexcept { parts_->timeline.tracer().interrupt(); }

Debugger::Breakpoint Debugger::add_breakpoint(const std::string& file, int line,
                                              const std::string& condition) {
  return parts_->stops.add_breakpoint(parts_->timeline.player().program(), file, line, condition);
}

int Debugger::watch(const std::string& path, Call call) {
  return parts_->stops.add_watch(
      path,
      parts_->fresh().read(parts_->position, call,
                           [&](Scope& scope) { return Spot::of_path(scope, path, true); }),
      true);
}

int Debugger::watch(const Place& place) {
  auto [spot, name] = parts_->fresh().read(parts_->position, place.call,
                                           [&](Scope& scope) { return spot_of_place(scope, place); });
  return parts_->stops.add_watch(std::move(name), std::move(spot), false);
}

void Debugger::remove(int id) { parts_->stops.remove(id); }

std::vector<TaskInfo> Debugger::tasks() {
  std::vector<TaskInfo> all;
  parts_->fresh().look([&](const TraceEvent& event) {
    auto tasks = parts_->list_tasks(event);
    // One capture serves all that follow each other in a state.
    for (auto first = tasks.begin(), end = first; first != tasks.end(); first = end) {
      std::vector<WaitingTask> own;
      for (; end != tasks.end() && end->first == first->first; ++end) own.push_back(std::move(end->second));
      std::ranges::move(
          first->first == nullptr ? std::vector<TaskInfo>(1) : describe_tasks(*first->first, std::move(own)),
          std::back_inserter(all));
    }
  });
  for (TaskInfo& task : all) {
    for (TaskInfo::Frame& frame : task.frames)
      frame.file = parts_->stops.files.of(parts_->timeline.player().program(), frame.file);
  }
  return all;
}

Debugger::Variable Debugger::inspect(const Place& place) {
  return parts_->fresh().read(parts_->position, place.call,
                              [&](Scope& scope) { return inspect_place(scope, place); });
}

std::vector<Debugger::Variable> Debugger::children(const Place& place, std::size_t first, std::size_t count) {
  return parts_->fresh().read(parts_->position, place.call,
                              [&](Scope& scope) { return list_children(scope, place, first, count); });
}

std::optional<std::int64_t> Debugger::when(const std::string& expression) {
  std::optional<Error> failure;
  bool has_ever_run = false;
  parts_->fresh();
  for (std::int64_t tick = first_tick(); tick <= last_tick(); ++tick) {
    try {
      if (parts_->read({tick}, {}, [&](Scope& scope) { return scope.is_true(expression); })) return tick;
      has_ever_run = true;
    } catch (const Error& error) {
      // What it looks at may not exist yet.
      if (parts_->timeline.tracer().is_interrupted ||
          std::string_view(error.what()).ends_with("does not end"))
        throw;
      failure = error;
    }
    if (parts_->timeline.tracer().is_interrupted) fail("it was interrupted");
  }
  if (!has_ever_run && failure) throw Error(*failure);
  return std::nullopt;
}

Value Debugger::value_at(std::int64_t tick, const std::string& expression) {
  const Values values = parts_->fresh().values_at({tick}, expression);
  return values.empty() ? Value() : Value(list_of(std::span(values).first(1))[0]);
}

Snapshot Debugger::snapshot(std::int64_t tick) {
  std::optional<Snapshot> state;
  parts_->fresh().look({tick}, [&](const TraceEvent&) { state = parts_->timeline.player().snapshot(); });
  return state.value();
}

std::vector<std::string> Debugger::notes(std::int64_t tick) const { return parts_->timeline.notes(tick); }

void Debugger::set(const std::string& assignment, Call call) {
  parts_->fresh().look([&](const TraceEvent& event) {
    if (const auto name = parts_->scope_of(event, call).first_name_of_call(assignment))
      fail(
          "'{}' is a variable of this call, and `set` finishes the tick first; name a global or a file-level "
          "local",
          *name);
  });
  parts_->finish_tick();
  parts_->look([&](const TraceEvent& event) { parts_->scope_of(event, {}).assign(assignment); });
  parts_->timeline.keep_edit(parts_->position.turn, "set " + assignment);
  parts_->timeline.user_calls.insert({parts_->position.turn, {"assign", assignment}});
}

void Debugger::post(const std::string& event, const std::string& arguments) {
  if (is_lifecycle_name(event)) fail("'{}' is a lifecycle name, and cannot be an event", event);
  parts_->fresh().finish_tick();
  nlohmann::json values = nlohmann::json::parse(arguments, nullptr, false);
  if (!values.is_array()) values = list_of(parts_->values_at(parts_->position, arguments));
  parts_->timeline.forget_after(parts_->position.turn);
  parts_->timeline.input.events.insert({parts_->position.turn + 1, {event, std::move(values)}});
}

LoadReport Debugger::reload() {
  parts_->fresh().finish_tick();
  return parts_->reload();
}

Recording Debugger::recording() {
  parts_->fresh().finish_tick();
  return parts_->timeline.recording(parts_->position.turn);
}

}  // namespace moonstate
