// The part of Navigator that finds a value's last change.
#include <fmt/format.h>
#include <utility>

#include "base/fail.hpp"
#include "debug/navigator.hpp"

namespace moonstate::detail {

std::optional<Navigator::FoundChange> Navigator::find_change_in(ChangeWatcher& watcher, Position until) {
  Player& player = timeline.player();
  std::optional<FoundChange> last;
  std::int64_t last_event = 0;
  timeline.seek(until.turn - 1);
  watcher.begin(player);
  timeline.run(until.turn, [&](const TraceEvent& event) {
    if (auto change = watcher.hear(player, &event))
      last = {change->event == 0 ? Position{until.turn - 1} : Position{until.turn, change->event},
              std::move(*change)};
    last_event = event.index;
    return event.index >= until.event;
  });
  if (until.event != Position::end || !timeline.is_edited(until.turn)) return last;
  const Sample before = watcher.sample;
  timeline.seek(until.turn);
  watcher.begin(player);
  return watcher.sample == before
             ? last
             : FoundChange{{until.turn, last_event}, {-1, false, before, watcher.sample}};
}

/// The last one up to `last` at whose end the value is not what it was at its start.
std::optional<std::int64_t> Navigator::find_turn_of_change(ChangeWatcher& watcher, std::int64_t last) {
  Player& player = timeline.player();
  for (std::int64_t span = 64; last >= timeline.first(); last -= span, span *= 2) {
    std::optional<std::int64_t> found;
    const std::int64_t first = std::max(last - span + 1, timeline.first());
    timeline.seek(first - 1);
    watcher.begin(player);
    for (std::int64_t turn = first; turn <= last; ++turn) {
      if (timeline.tracer().is_interrupted || !timeline.run(turn)) fail("it was interrupted");
      const Sample before = watcher.sample;
      timeline.keep(turn);
      if (timeline.is_edited(turn)) timeline.seek(turn);
      watcher.begin(player, timeline.is_edited(turn) || !watcher.spot.has_state(player.realms()));
      if (watcher.sample != before) found = turn;
    }
    if (found) return found;
  }
  return std::nullopt;
}

std::optional<Navigator::FoundChange> Navigator::find_last_change(ChangeWatcher& watcher, Position until,
                                                                  bool& is_exact) {
  // A look at each line takes many times as long as play, so older ticks get one at their ends.
  constexpr std::int64_t exact_turns = 300;
  for (const std::int64_t last_exact = until.turn - exact_turns; until.turn >= timeline.first();
       until = {until.turn - 1}) {
    if (timeline.tracer().is_interrupted) fail("it was interrupted");
    if (until.turn < last_exact) {
      const std::optional<std::int64_t> turn = find_turn_of_change(watcher, until.turn);
      is_exact = false;
      if (!turn) break;
      until = {*turn};
    }
    if (auto found = find_change_in(watcher, until)) return found;
  }
  return std::nullopt;
}

Debugger::Stop Navigator::why(const std::string& path, Debugger::Call call) {
  std::optional<ChangeWatcher> watcher;
  std::string last_state;
  const auto locate = [&](const TraceEvent& event, Scope scope) {
    ChangeWatcher own(Spot::of_path(scope, path, false));
    last_state = scope.realm().runtime->name;
    own.spot.read(timeline.player().realms(), event.thread, own.sample);
    if (own.sample.type == Raw::nil && scope.is_true(path + " ~= nil"))
      fail("{} comes through a metatable; ask about the table that holds it", path);
    return own;
  };
  look([&](const TraceEvent& event) { watcher = locate(event, scope_of(event, call)); });
  const std::string value = watcher.value().sample.words();

  bool is_exact = true;
  for (Position until = position;;) {
    const std::optional<FoundChange> found = find_last_change(*watcher, until, is_exact);
    const char* caveat = is_exact ? ""
                                  : "\n(more than 300 ticks back, a change that was undone within its tick "
                                    "is not seen; `watch` and `reverse` see it)";
    if (found && found->change.is_by_script) {
      const auto& [event, is_by_script, before, after] = found->change;
      const bool is_new_table = !before.is_known && watcher->spot.is_field();
      return arrive({found->position, Stop::Reason::change,
                     is_new_table && after.type == Raw::nil
                         ? fmt::format("{} has been nil since this line made its table{}", path, caveat)
                         : fmt::format("{}: {} -> {}{}{}", path, before.words(), after.words(),
                                       is_new_table ? ", in a table that this line makes" : "", caveat)});
    }
    const std::string own_state = std::exchange(last_state, {});

    // A load or a transition makes a copy of the value. Its story goes on in the original.
    std::optional<ChangeWatcher> original;
    try {
      if (found && found->position < until)
        look(found->position,
             [&](const TraceEvent& event) { original = locate(event, Scope(timeline.player().realms())); });
    } catch (const Error&) {  // NOLINT(*-empty-catch): then the path led nowhere before.
    }
    const auto is_copy_of = [&](const Sample& before) {
      return before == found->change.after || (before.is_object() && before.type == found->change.after.type);
    };
    // Another state may have something else under that name.
    if (original && last_state != own_state && !is_copy_of(original->sample)) original.reset();
    if (!found || (!found->change.before.is_known && (!original || !original->sample.is_known))) {
      const std::int64_t since =
          found ? std::max(found->position.turn + (found->position.event == Position::end ? 1 : 0),
                           timeline.first())
                : timeline.first();
      Stop same = stop;
      same.message = fmt::format("{} has been {} since its state booted or was handed it, at tick {}{}", path,
                                 value, since, caveat);
      return same;
    }
    const Sample& before = original && original->sample.is_known ? original->sample : found->change.before;
    if (!original || !is_copy_of(before))
      return arrive({found->position, Stop::Reason::change,
                     fmt::format("{}: {} -> {}, by {}{}", path, before.words(), found->change.after.words(),
                                 found->change.event < 0 ? "a command of this debugger"
                                                         : "the host, a load or a transition",
                                 caveat)});
    watcher = std::move(original);
    until = found->position;
  }
}

}  // namespace moonstate::detail
