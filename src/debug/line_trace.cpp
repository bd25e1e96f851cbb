#include "debug/line_trace.hpp"

#include <algorithm>
#include "vm/layout/object_lists.hpp"
#include "vm/layout/prototypes.hpp"

namespace moonstate::detail {

std::optional<Activation> Activation::at(const TraceEvent& event) {
  if (event.kind == TraceEvent::Kind::seam || event.is_within(0)) return std::nullopt;
  Activation own{ObjectId::of_thread(event.thread), event.depth()};
  // A C function may be the one that has failed, or that a call has returned to.
  lua_Debug frame;
  for (int level = event.kind == TraceEvent::Kind::return_to ? 1 : 0;
       lua_getstack(event.thread, level, &frame) != 0 && lua_getinfo(event.thread, "l", &frame) != 0 &&
       frame.currentline < 0;
       ++level)
    --own.depth;
  return own;
}

bool Activation::is_alive(Player& player) const {
  for (Realm* state : player.realms()) {
    if (state->runtime->serial != thread.runtime || state->runtime->vm.stamps().last() < thread.stamp)
      continue;
    const void* found = thread.stamp == 0 ? nullptr : find_stamped(state->L(), thread.stamp);
    return found != nullptr && lua_status(static_cast<lua_State*>(const_cast<void*>(found))) == LUA_YIELD;
  }
  return false;
}

LineTrace::LineTrace(Timeline& timeline, Position until) : until_(until), generation_(timeline.generation()) {
  timeline.run(until.turn, [&](const TraceEvent& event) {
    if (event.index >= until.event) last_call_ = Activation::at(event);
    if (event.kind == TraceEvent::Kind::line || event.kind == TraceEvent::Kind::return_to) add(event);
    return event.index >= until.event;
  });
}

void LineTrace::add(const TraceEvent& event) {
  const ObjectId thread = ObjectId::of_thread(event.thread);
  const Step* last = steps_.empty() || steps_.back().call.thread != thread ? nullptr : &steps_.back();
  Step step{
      event.index, {thread, last == nullptr ? event.depth() : event.depth_near(last->call.depth)}, 0, 0};
  if (event.kind == TraceEvent::Kind::line) {
    step.line = event.record->currentline;
    const std::string_view name = chunk_name_at(*event.record);
    const auto [place, is_new] = chunk_places_.try_emplace({thread.runtime, name.data()}, chunks_.size());
    if (is_new) chunks_.push_back({std::string(name), Runtime::of(event.thread).program});
    step.chunk = place->second;
  }
  steps_.push_back(step);
}

std::optional<Activation> LineTrace::call_at(std::int64_t event) const {
  if (event >= until_.event) return last_call_;
  const auto found = std::ranges::lower_bound(steps_, event, {}, &Step::event);
  return found == steps_.end() || found->event != event || found->call.depth == 0
             ? std::nullopt
             : std::optional(found->call);
}

const LineTrace::Step* LineTrace::last_line(std::int64_t before, std::optional<Activation>& call) const {
  for (auto step = std::make_reverse_iterator(std::ranges::lower_bound(steps_, before, {}, &Step::event));
       step != steps_.rend(); ++step) {
    if (call && (step->call.thread != call->thread || step->call.depth > call->depth)) continue;
    if (step->line != 0) return &*step;
    if (call) call->depth = step->call.depth;
  }
  return nullptr;
}

}  // namespace moonstate::detail
