#include "debug/stops.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "base/near_name.hpp"
#include "vm/layout/heap_view.hpp"
#include "vm/layout/prototypes.hpp"
#include "vm/layout/stack.hpp"

namespace moonstate::detail {
namespace {

using Reason = Debugger::Stop::Reason;

std::string find_typed_file(const Program& program, const std::string& typed) {
  if (const auto file = program.spelling_if_there(typed)) return *file;
  std::vector<std::string> found;
  std::ranges::copy_if(program.paths(), std::back_inserter(found),
                       [&](const std::string& path) { return path.ends_with("/" + typed); });
  if (found.size() > 1) fail("{} could be any of {}", typed, fmt::join(found, ", "));
  if (found.empty())
    fail(Code::not_found, "the game has no file {}{}", typed, suggestion(typed, program.paths()));
  return found[0];
}

/// Leaves the chunk on a state of its own.
std::unique_ptr<lua_State, void (*)(lua_State*)> compile_alone(std::string_view code,
                                                               const std::string& name) {
  std::unique_ptr<lua_State, void (*)(lua_State*)> state(luaL_newstate(), lua_close);
  if (!state) throw std::bad_alloc();
  if (luaL_loadbufferx(state.get(), code.data(), code.size(), ("=" + name).c_str(), "t") != LUA_OK)
    fail("{}", text_at(state.get(), -1));
  return state;
}

/// Nothing if there is none from that line on.
std::optional<int> next_line_with_code(const Program& program, const std::string& file, int line) {
  std::string_view code = *program.text(file);
  if (code.starts_with('#')) code.remove_prefix(std::min(code.find('\n'), code.size()));
  const auto state = compile_alone(code, file);
  const std::set<int> lines = lines_with_code(HeapView().prototype_of(argument_at(state.get(), -1)));
  const auto first = lines.lower_bound(line);
  return line < 1 || first == lines.end() ? std::nullopt : std::optional(*first);
}

}  // namespace

void ChangeWatcher::begin(Player& player, bool has_moved) {
  if (has_moved) spot.forget_address();
  stack_ = player.realms();
  spot.read(stack_, nullptr, sample);
  last_event_ = 0;
  was_script_ = false;
  last_runtime_ = nullptr;
}

std::optional<ChangeWatcher::Change> ChangeWatcher::hear(Player& player, const TraceEvent* event) {
  lua_State* thread = event == nullptr ? nullptr : event->thread;
  const Runtime* runtime = thread == nullptr ? nullptr : &Runtime::of(thread);
  // States come and go only while no script of theirs is at work.
  if (!was_script_ || runtime != last_runtime_) stack_ = player.realms();
  std::optional<Change> change;
  if (Sample before = sample; spot.read(stack_, thread, sample))
    change = {last_event_, was_script_, std::move(before), sample};
  last_runtime_ = runtime;
  last_event_ = event == nullptr ? 0 : event->index;
  was_script_ = runtime != nullptr && runtime->counters->has_booted && event->is_in_script();
  return change;
}

const std::string& ChunkFiles::of(const Program& program, std::string_view chunk_name) {
  if (chunk_name.starts_with('@') || chunk_name.starts_with('=')) chunk_name.remove_prefix(1);
  if (const auto known = files_.find(chunk_name); known != files_.end()) return known->second;
  std::string path(chunk_name);
  std::ranges::replace(path, '\\', '/');
  std::optional<std::string> file;
  for (std::size_t start = 0; !file && path.ends_with(".lua") && start != std::string::npos;) {
    file = program.spelling_if_there(path.substr(start));
    start = path.find('/', start);
    if (start != std::string::npos) ++start;
  }
  return files_[std::string(chunk_name)] =
             file.value_or(std::string(chunk_name.substr(0, chunk_name.find('\n'))));
}

Debugger::Breakpoint Stops::add_breakpoint(const Program& program, const std::string& typed, int line,
                                           const std::string& condition) {
  const std::string file = find_typed_file(program, typed);
  const std::optional<int> first = next_line_with_code(program, file, line);
  if (!first) fail("{} has no code at line {} or after it", file, line);
  if (!condition.empty() && condition.find(".lua:") == std::string::npos)
    compile_alone("return " + condition, "the condition");
  return breakpoints_.insert({*first, {{++last_id_, file, *first}, condition}})->second.place;
}

std::vector<std::string> Stops::follow_reload(const Program& before, const Program& after) {
  std::vector<std::string> notices;
  for (auto& [line, stop] : std::exchange(breakpoints_, {})) {
    Debugger::Breakpoint& place = stop.place;
    const std::string* old = before.text(place.file);
    const std::string* text = after.text(place.file);
    if (text == nullptr || old == nullptr || *text != *old) {
      const std::optional<int> next =
          text == nullptr ? std::nullopt : next_line_with_code(after, place.file, line);
      place.line = next.value_or(line);
      notices.push_back(fmt::format("{} has changed, and breakpoint {} is {} line {}", place.file, place.id,
                                    next ? "at its" : "past its code, at", place.line));
    }
    breakpoints_.emplace(place.line, std::move(stop));
  }
  return notices;
}

int Stops::add_watch(std::string path, Spot spot, bool follows_path) {
  spot.is_anchored = true;
  watches_.emplace(++last_id_, Watch{std::move(path), ChangeWatcher(std::move(spot)), follows_path});
  return last_id_;
}

void Stops::remove(int id) {
  const std::size_t count =
      std::erase_if(breakpoints_, [&](const auto& entry) { return id == 0 || entry.second.place.id == id; }) +
      std::erase_if(watches_, [&](const auto& entry) { return id == 0 || entry.first == id; });
  if (count == 0 && id != 0) fail("there is no breakpoint or watch {}", id);
}

void Stops::begin(Timeline& timeline, std::int64_t turn) {
  turn_ = turn;
  last_line_ = passed_error_ = 0;
  has_disturbed = !watches_.empty();
  Player& player = timeline.player();
  for (auto& [id, watch] : watches_) {
    timeline.seek(turn - 1);
    if (!watch.follows_path || watch.watcher.spot.is_local() || watch.watcher.spot.has_state(player.realms()))
      continue;
    try {
      // A load has replaced its state.
      timeline.disturb();
      Scope scope(player.realms());
      watch.watcher.spot = Spot::of_path(scope, watch.path, true);
      watch.watcher.spot.is_anchored = true;
    } catch (const Error&) {  // NOLINT(*-empty-catch): then it has no value in this turn.
    }
  }
  if (!watches_.empty()) timeline.seek(turn - 1);
  for (auto& entry : watches_) entry.second.watcher.begin(player);
}

void Stops::hear(Timeline& timeline, const TraceEvent& event, std::vector<Hit>& hits) {
  Player& player = timeline.player();
  for (auto& [id, watch] : watches_) {
    const auto change = watch.watcher.hear(player, &event);
    // A copy in another state is no change.
    if (!change || !change->after.is_known ||
        (!change->is_by_script &&
         (!change->before.is_known || (change->before.is_object() && change->after.is_object()))))
      continue;
    hits.push_back(
        {{turn_, change->is_by_script ? change->event : event.index},
         Reason::change,
         fmt::format("{}: {} -> {}{}", watch.path, change->before.words(), change->after.words(),
                     change->is_by_script ? "" : ", just now, by the host, a load or a transition"),
         id});
  }
  if (event.kind == TraceEvent::Kind::passed_error && passed_error_ == 0) passed_error_ = event.index;
  if (event.kind == TraceEvent::Kind::error) {
    // The error of a top level has lost its calls by now.
    const std::int64_t own = last_line_ != 0 && event.calls().empty() ? last_line_ : event.index;
    hits.push_back({{turn_, passed_error_ != 0 ? std::exchange(passed_error_, 0) : own},
                    Reason::error,
                    std::string(event.message)});
  }
  if (event.kind != TraceEvent::Kind::line) return;
  last_line_ = event.index;
  passed_error_ = 0;
  for (auto [entry, end] = breakpoints_.equal_range(event.record->currentline); entry != end; ++entry) {
    const auto& [place, condition] = entry->second;
    lua_getinfo(event.thread, "S", event.record);
    if (files.of(player.program(), event.record->source) != place.file) continue;
    std::string failure;
    try {
      has_disturbed = has_disturbed || !condition.empty();
      // What a condition has changed must not reach a slot.
      if (!condition.empty()) player.playback.value().first_open = INT64_MAX;
      if (!condition.empty() &&
          !Scope(player.realms(), event.calls().at(0), &timeline.tracer().is_interrupted).is_true(condition))
        continue;
    } catch (const Error& error) {
      failure = fmt::format("the condition fails: {}", error.what());
    }
    hits.push_back({{turn_, event.index}, Reason::breakpoint, failure, place.id});
  }
}

}  // namespace moonstate::detail
