#include "plan/frame_routes.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <utility>

#include "document/keys.hpp"
#include "document/outline_text.hpp"
#include "graph/expect.hpp"

namespace moonstate::detail {
namespace {

std::string chunk_of_text(std::string_view text) {
  std::string chunk = "return '";
  for (const char byte : text) chunk += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  return chunk + "'";
}

/// Whether the locals to be closed are the old ones, in their order.
bool keeps_closes(const FrameRoute& route, const std::vector<std::size_t>& old_closes) {
  return std::ranges::equal(route.site->closes, old_closes, [&](int now, std::size_t old) {
    return route.sources[static_cast<std::size_t>(now)] == old;
  });
}

}  // namespace

FrameRouter::OldSite FrameRouter::read_site(Datum waits, Datum site, Datum frame,
                                            const OldFunction& function) const {
  OldSite old{static_cast<std::size_t>(expect_integer(document_.get(site, key::step), "`step`"))};
  for (const Datum name : expect_list(document_, document_.get(site, key::locals), "`locals`"))
    old.locals.push_back(expect_text(document_, name, "a local's name"));
  for (const Datum place : expect_list(document_, document_.get(site, key::close), "`close`"))
    old.closes.push_back(static_cast<std::size_t>(expect_integer(place, "a `close`")) - 1);
  for (const Datum place : expect_list(document_, document_.get(site, key::distant), "`far`"))
    old.distant.insert(static_cast<std::size_t>(expect_integer(place, "a `far`")) - 1);
  old.registers = expect_list(document_, document_.get(frame, key::registers), "`registers`").size();
  old.is_vararg = !document_.get(waits, key::vararg).is_nil();
  const bool is_place =
      old.step < function.steps.size() &&
      (function.steps[old.step].is_call() || function.steps[old.step].kind == Step::generic_loop);
  if (!is_place || old.locals.size() > old.registers)
    fail_invalid("a frame does not fit its function's `waits`");
  return old;
}

FrameRoute FrameRouter::route(const OldFunction& old, const OldSite& from, const FunctionCode& code,
                              const FunctionOutline& now, bool has_same_shape) {
  const PlaceMatching& matching = old.matching.value();
  PlaceMatching::Place place = matching.find_place(from.step, has_same_shape);
  const auto earlier =
      work_.terms.is_reload && place.is_gone ? matching.find_place_before_next(from.step) : std::nullopt;
  place = earlier.value_or(place);
  // To start again would repeat more.
  if (work_.terms.is_reload && place.has_crossing)
    work_.plan.report.noted.push_back(
        fmt::format("a task carries on in {}, though {}", code.title, std::exchange(place.obstacle, "")));
  if (!place.obstacle.empty()) return {place.obstacle, code.facts.line};
  const Step& before = old.steps[from.step];
  const Step& after = now.steps[place.step];
  const bool iterates = after.kind == Step::generic_loop;
  const std::vector<std::size_t>& steps = iterates ? now.generic_loops : now.calls;
  const auto at = CodeCatalog::find_call(
      code, iterates, static_cast<std::size_t>(std::ranges::find(steps, place.step) - steps.begin()));
  const auto stale = [&](std::string obstacle) { return FrameRoute{std::move(obstacle), after.line}; };
  if (!at || before.is_call() == iterates) return stale("the call that it waits in is gone");

  FrameRoute found{"", after.line, work_.traits.code->site(code, *at), *at, from.registers};
  const CallSite& site = *found.site;
  // The registers of what its statement has begun: the old ones that carry over, and the new ones that the
  // code gives.
  const std::size_t new_count = static_cast<std::size_t>(site.registers) - site.locals.size();
  const bool has_crossed = !earlier && from.registers - from.locals.size() != new_count;
  std::vector<std::size_t> unfinished;
  for (std::size_t each = from.locals.size(); each < from.registers && !earlier; ++each) {
    if (!has_crossed || !from.distant.contains(each)) unfinished.push_back(each);
  }
  const auto far_targets = has_crossed ? std::span(site.far_targets) : std::span<const CallSite::FarTarget>();
  if (unfinished.size() + far_targets.size() != new_count ||
      (!earlier && (has_crossed || new_count != 0) && before.begun != after.begun))
    return stale("the half-done expression around the call is another");
  if (code.facts.is_vararg && !from.is_vararg)
    return stale("it now takes `...`, which the save does not have");
  // A tail call has closed the locals that closures share. Lua makes none while something is to be closed.
  if (before.kind == Step::tail_call && from.closes.empty() && !site.captured.empty())
    return stale("the call is no longer its last act");

  const std::vector<std::string_view> names(site.locals.begin(), site.locals.end());
  const PlaceMatching::Locals locals = matching.find_locals(
      from.step, from.locals, place.step, names, has_same_shape && !earlier && place.step == from.step);
  if (!locals.obstacle.empty()) return stale(locals.obstacle);
  auto& literals = work_.plan.literals.emplace_back();
  for (const LocalSource& local : locals.sources) {
    if (!local.old && local.literal != "nil")
      literals.emplace_back(found.sources.size(), fmt::format("return {}", local.literal));
    found.sources.push_back(local.old);
  }
  for (auto next = unfinished.begin(); std::ssize(found.sources) < site.registers;) {
    const auto target =
        std::ranges::find(far_targets, std::ssize(found.sources), &CallSite::FarTarget::place);
    if (target != far_targets.end() && target->is_upvalue)
      found.upvalues[found.sources.size()] = target->text;
    if (target != far_targets.end() && !target->is_upvalue)
      literals.emplace_back(found.sources.size(), chunk_of_text(target->text));
    found.sources.push_back(target != far_targets.end() || next == unfinished.end() ? std::nullopt
                                                                                    : std::optional(*next++));
  }
  found.literals = literals;
  if (earlier)
    work_.plan.report.noted.push_back(
        fmt::format("a task's call is gone, so it carries on after {}:{}", code.file, after.line));
  return keeps_closes(found, from.closes) ? found : stale("its <close> locals are others");
}

/// Releases of Lua put a table and a key that is a comparison in registers in different orders.
const FrameRoute* FrameRouter::check_values(Datum frame, const FrameRoute& route) {
  const auto registers = expect_list(document_, document_.get(frame, key::registers), "`registers`");
  if (!route.obstacle.empty() || registers.size() != route.old_registers) return &route;
  const bool fits = std::ranges::all_of(route.site->outcomes, [&](int place) {
    return registers[route.sources.at(static_cast<std::size_t>(place)).value()].is(Kind::boolean);
  });
  return fits ? &route
              : &(misfits_[&route] = {"the half-done expression around the call is compiled in another way",
                                      route.line});
}

std::string FrameRouter::why_no_route(Datum frame) const {
  const Datum function = document_.get(frame, key::function);
  if (document_.get(function, Tag::index).is_nil())
    return "the save has no outline of it, so only the text of its strings may change";
  const Datum sites = document_.get(outline_entry(document_, function, key::waits), "at");
  const std::int64_t at = expect_integer(document_.get(frame, key::at), "a frame's `at`");
  return document_.get(sites, std::to_string(at)).is_nil()
             ? "it waits in a metamethod or a <close> handler, so only the text of its strings may change"
             : "its new source cannot be read";
}

const CallEffects& FrameRouter::effects_in(const std::string& path, const SourceFile& file) {
  const SourceTree& today = work_.terms.outline->today;
  if (effects_by_file_.empty()) {
    for (const std::string& each : today.paths()) {
      if (const auto other = today.file(each)) add_declared_functions(other->outline(), declared_);
    }
  }
  const auto [effects, is_first] = effects_by_file_.try_emplace(path);
  if (is_first) effects->second = find_call_effects(file.syntax(), file.outline(), declared_);
  return effects->second;
}

const FrameRoute* FrameRouter::find(Datum frame, const FunctionMatch& match, bool has_same_shape) {
  const SavedOutline* outline = work_.terms.outline;
  if (outline == nullptr || (has_same_shape && match.was == nullptr)) return nullptr;
  const Datum waits = outline_entry(document_, document_.get(frame, key::function), "waits");
  const std::int64_t at = expect_integer(document_.get(frame, key::at), "a frame's `at`");
  const Datum site = document_.get(document_.get(waits, key::at), std::to_string(at));
  const auto source = outline->today.file(match.code->file);
  if (!site.is_node() || !source || match.code->index >= source->outline().size()) return nullptr;
  const FunctionOutline& now = source->outline()[match.code->index];
  if (has_same_shape && match.was->body == now.signs.body) return nullptr;

  if (const auto known = routes_.find({site.node(), match.code}); known != routes_.end())
    return check_values(frame, known->second);
  OldFunction& old = functions_[{waits.node(), match.code}];
  if (!old.matching) {
    old.steps = read_steps(expect_text(document_, document_.get(waits, key::steps), "`steps`"));
    old.matching.emplace(old.steps, now, &effects_in(match.code->file, *source));
  }
  return check_values(frame, routes_[{site.node(), match.code}] = route(
                                 old, read_site(waits, site, frame, old), *match.code, now, has_same_shape));
}

}  // namespace moonstate::detail
