#include "plan/coroutines.hpp"

#include <algorithm>
#include "base/hash.hpp"
#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/expect.hpp"

namespace moonstate::detail {
namespace {

[[noreturn]] void fail_for_frame(std::string_view cause) {
  fail_invalid("in a coroutine's frame, {}", cause);
}

bool has_register(const std::vector<int>& registers, std::size_t place) {
  return std::ranges::count(registers, static_cast<int>(place)) != 0;
}

}  // namespace

std::span<const Datum> CoroutinePlanner::frames_of(Datum thread) const {
  return expect_list(document_, document_.get(thread, Tag::frames), "`$frames`");
}

std::span<const Datum> CoroutinePlanner::registers_of(Datum frame) const {
  return expect_list(document_, document_.get(frame, key::registers), "`registers`");
}

bool CoroutinePlanner::has_code_for(Datum value) {
  return document_.get(value, Tag::fn).is_nil() || functions_.find(value.node()).code != nullptr;
}

bool CoroutinePlanner::has_same_shape(Datum frame, const FunctionCode& code) const {
  return expect_text(document_, document_.get(frame, key::code), "a frame's `code`") ==
         hex_word(code.facts.shape);
}

std::optional<Problem> CoroutinePlanner::staleness_of_frame(Datum frame, const FunctionMatch& match) {
  const FunctionCode* code = match.code;
  if (code == nullptr)
    return Problem{Code::task_stale, "", match.problem.file, match.problem.line,
                   "waits where " + match.problem.message};
  const bool is_same = has_same_shape(frame, *code);
  const FrameRoute* route = router_.find(frame, match, is_same);
  if (route == nullptr ? is_same : route->obstacle.empty()) return std::nullopt;
  return Problem{Code::task_stale, "", code->file, route != nullptr ? route->line : code->facts.line,
                 fmt::format("waits inside {}, which has changed: {}", describe_function(code->title),
                             route != nullptr ? route->obstacle : router_.why_no_route(frame))};
}

std::optional<Problem> CoroutinePlanner::staleness_of(Datum thread) {
  const auto frames = frames_of(thread);
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    const Datum function = document_.get(*frame, key::function);
    if (document_.get(function, Tag::fn).is_nil()) continue;
    if (auto problem = staleness_of_frame(*frame, functions_.find(function.node()))) return problem;
  }
  return std::nullopt;
}

std::optional<Problem> CoroutinePlanner::staleness_of_task(Datum thread) {
  if (auto own = staleness_of(thread)) return own;
  // A task cannot go on without a coroutine of its own, such as the iterator of its loop.
  for (const Datum frame : frames_of(thread)) {
    for (const Datum value : registers_of(frame)) {
      if (document_.get(value, Tag::native).is_nil() || document_.items(value.node()).empty()) continue;
      const Datum wrapped = document_.items(value.node())[0];
      if (document_.get(wrapped, Tag::thread).is_nil()) continue;
      if (auto problem = staleness_of(wrapped)) {
        is_retired_.set(wrapped.node(), true);
        return problem;
      }
    }
  }
  return std::nullopt;
}

/// `link` joins the subject to the problem's message in a line of the report.
void CoroutinePlanner::settle_stale(Problem problem, const std::string& subject, const std::string& link,
                                    StaleTasks outcome) {
  if (outcome == StaleTasks::fail) {
    problem.fix = "stale tasks can be dropped or restarted instead";
    problem.message = fmt::format("{} {}; {}", subject, problem.message, problem.fix);
    return work_.plan.refusals.push_back(std::move(problem));
  }
  problem.message = subject + link + problem.message;
  (outcome == StaleTasks::restart ? report_restarted : report_dropped)(work_.plan.report, std::move(problem));
}

void CoroutinePlanner::plan_task(Datum task) {
  Plan& plan = work_.plan;
  const NodeId id = expect_table(document_, task, "a task");
  const Datum thread = document_.get(task, key::thread);
  if (document_.get(thread, Tag::thread).is_nil()) fail_invalid("a task's `thread` must be a `$thread`");
  const Datum start = document_.get(task, key::start);
  std::optional<Problem> problem = staleness_of_task(thread);
  if (!problem) {
    const Datum ticks = document_.get(task, key::ticks);
    const Datum event = document_.get(task, key::event);
    const bool has_end = ticks.is_nil() ? event.is(Kind::string)
                                        : ticks.is(Kind::integer) && ticks.integer() > 0 &&
                                              (event.is(Kind::string) || event.is_nil());
    const bool is_suspended = document_.text(document_.get(thread, Tag::thread)) == "suspended";
    if (!is_suspended || document_.has(id, Tag::boot) || is_task_[thread.node()] ||
        is_retired_[thread.node()] || !start.is_node() || !document_.is_table(start.node()) || !has_end)
      fail_invalid("a task needs a suspended `thread` of its own, `start`, and `ticks` or `event`");
    is_task_.set(thread.node(), true);
    work_.start_at(plan.waiting_tasks.emplace_back(task));
    return;
  }
  const bool restarts = work_.terms.stale_tasks == StaleTasks::restart && start.is_node() &&
                        !document_.items(start.node()).empty() &&
                        has_code_for(document_.items(start.node())[0]);
  problem->path = work_.path_to(id);
  // It goes with its script.
  const Datum body =
      start.is_node() && !document_.items(start.node()).empty() ? document_.items(start.node())[0] : Datum();
  const std::string file(file_of_function(document_.text_or_empty(document_.get(body, Tag::fn))));
  const bool has_lost_file = work_.terms.outline != nullptr &&
                             std::ranges::count(work_.terms.outline->lost_files(), file) != 0 &&
                             !has_code_for(body);
  settle_stale(std::move(*problem), "a task", " that ",
               restarts        ? StaleTasks::restart
               : has_lost_file ? StaleTasks::drop
                               : std::min(work_.terms.stale_tasks, StaleTasks::drop));
  is_retired_.set(thread.node(), true);
  work_.start_at(plan.ending_threads.emplace_back(thread));
  if (restarts) work_.start_at(plan.restarting_tasks.emplace_back(task));
}

void CoroutinePlanner::reach_contents(Datum thread) {
  for (const Datum value : document_.items(thread.node())) work_.reach(value);
  for (const Datum frame : frames_of(thread)) {
    work_.reach(document_.get(frame, key::function));
    for (const Datum value : expect_list(document_, document_.get(frame, key::varargs), "`varargs`"))
      work_.reach(value);
    for (const Datum value : registers_of(frame)) {
      if (is_cell(document_, value)) {
        closures_.reach_cell(value);
      } else {
        work_.reach(value);
      }
    }
  }
}

void CoroutinePlanner::plan(NodeId id) {
  const Datum node = Datum::of_node(id);
  // A stale task starts again in the coroutine that scripts know it by.
  const NodeId partner = work_.policy.partners[id];
  const auto is_dead = [](const Graph& graph, NodeId thread) {
    return graph.text_or_empty(graph.get(Datum::of_node(thread), Tag::thread)) == "dead";
  };
  if (partner != no_node &&
      (work_.policy.is_loaded ? work_.partner_of(id, Raw::thread) != no_node
                              : is_dead(document_, id) && is_dead(*work_.policy.existing, partner))) {
    work_.decide(id, Plan::Action::use, partner);
    return reach_contents(node);
  }
  const std::string_view status = expect_text(document_, document_.get(node, Tag::thread), "`$thread`");
  if (status == "main") return work_.decide(id, Plan::Action::use_main_thread);
  Plan::Coroutine coroutine;
  if (status == "fresh" && !document_.items(id).empty()) {
    coroutine.body = document_.items(id)[0];
    coroutine.arguments = document_.items(id).subspan(1);
    for (const Datum value : coroutine.arguments) work_.reach(value);
  } else if (status == "dead") {
    const auto closes = expect_list(document_, document_.get(node, Tag::close), "`$close`");
    coroutine.closes.assign(closes.begin(), closes.end());
    if (document_.has(id, Tag::close)) coroutine.error = document_.get(node, Tag::error);
  } else if (status == "suspended" && !frames_of(node).empty()) {
    coroutine = plan_suspended(id);
  } else {
    fail_invalid("the coroutine {} has no status that fits it", work_.path_to(id));
  }
  work_.reach(coroutine.body);
  work_.reach(coroutine.error.value_or(Datum()));
  for (const Datum value : coroutine.closes) work_.reach(value);
  work_.decide(id, Plan::Action::make_coroutine);
  work_.plan.details.set(id, static_cast<std::uint32_t>(work_.plan.coroutines.size()));
  work_.plan.coroutines.push_back(std::move(coroutine));
}

std::vector<Datum> CoroutinePlanner::pending_closes(Datum thread) {
  std::vector<Datum> values;
  for (const Datum frame : frames_of(thread)) {
    const auto registers = registers_of(frame);
    for (const Datum place : expect_list(document_, document_.get(frame, key::close), "`close`")) {
      if (expect_integer(place, "a `close`") < 1 || place.integer() > std::ssize(registers))
        fail_for_frame("`close` is no register");
      values.push_back(inside_cell(document_, registers[place.bits() - 1]));
    }
  }
  return values;
}

Plan::Coroutine CoroutinePlanner::plan_suspended(NodeId id) {
  const Datum thread = Datum::of_node(id);
  if (is_retired_[id] && is_task_[id]) fail_invalid("a task's `thread` is another's too");
  if (is_retired_[id]) return {.closes = pending_closes(thread)};
  const auto frames = frames_of(thread);
  if (std::optional<Problem> problem = is_task_[id] ? std::nullopt : staleness_of(thread)) {
    const Datum body = document_.get(frames[0], key::function);
    const bool restarts = work_.terms.stale_tasks == StaleTasks::restart &&
                          document_.get(frames[0], key::tail).is_nil() && has_code_for(body);
    const std::string path = problem->path = work_.path_to(id);
    settle_stale(std::move(*problem), "the coroutine " + path, ", which ",
                 restarts ? StaleTasks::restart : std::min(work_.terms.stale_tasks, StaleTasks::drop));
    return {.body = restarts ? body : Datum()};
  }
  Plan::Coroutine coroutine;
  coroutine.frames.reserve(frames.size());
  for (const Datum& frame : frames) {
    const bool is_innermost = &frame == &frames.back();
    const Datum function = document_.get(frame, key::function);
    const bool is_lua = !is_innermost && !document_.get(function, Tag::fn).is_nil();
    coroutine.frames.push_back(is_lua ? plan_lua_frame(frame) : plan_c_frame(frame, is_innermost));
    work_.reach(function);
  }
  return coroutine;
}

Plan::Frame CoroutinePlanner::plan_lua_frame(Datum saved) {
  Plan::Frame frame{document_.get(saved, key::function), registers_of(saved)};
  const FunctionMatch& match = functions_.find(frame.function.node());
  frame.code = match.code;
  // No stand-in can do for a function that is running.
  if (const auto stand_in = work_.policy.stand_ins.find(frame.function.node());
      stand_in != work_.policy.stand_ins.end())
    work_.plan.refusals.push_back(stand_in->second);
  frame.varargs = expect_list(document_, document_.get(saved, key::varargs), "`varargs`");
  frame.was_tail_called = !document_.get(saved, key::tail).is_nil();
  if (const FrameRoute* route = router_.find(saved, match, has_same_shape(saved, *match.code))) {
    follow_route(*route, frame);
  } else {
    const std::int64_t at = expect_integer(document_.get(saved, key::at), "a frame's `at`");
    frame.site = work_.traits.code->site(*frame.code, at);
    if (frame.site == nullptr || frame.site->needs_debug_information)
      fail_for_frame("`at` is no place where its function can wait");
    frame.at = static_cast<int>(at);
  }
  const CallSite& site = *frame.site;
  const auto count = std::ssize(frame.registers);
  if (count < site.registers || count > site.registers + site.further_registers)
    fail_for_frame("the number of registers is wrong");
  if (site.closes_locals())
    frame.further_closes = read_closes(saved, site.registers, frame.code->facts.registers);
  if (site.kind == CallSite::Kind::function_end) {
    const std::int64_t results = expect_integer(document_.get(saved, key::results), "a frame's `results`");
    if (results < 0 || results > count - site.first_result) fail_for_frame("`results` are no registers");
    frame.result_count = static_cast<int>(results);
  }
  frame.negates_result =
      site.kind == CallSite::Kind::operation && !document_.get(saved, key::negated).is_nil();
  if (!frame.varargs.empty() && !frame.code->facts.is_vararg) fail_for_frame("its function takes no varargs");
  for (const Datum value : frame.varargs) work_.reach(value);
  check_registers(frame);
  return frame;
}

/// Those from the register `first` on. They must come before `end`.
std::vector<int> CoroutinePlanner::read_closes(Datum frame, int first, int end) const {
  std::vector<int> closes;
  for (const Datum listed : expect_list(document_, document_.get(frame, key::close), "`close`")) {
    const std::int64_t number = expect_integer(listed, "a `close`");
    if (number > std::min<std::int64_t>(end, std::ssize(registers_of(frame))) ||
        (!closes.empty() && number <= closes.back() + 1))
      fail_for_frame("`close` is no register");
    if (number > first) closes.push_back(static_cast<int>(number) - 1);
  }
  return closes;
}

void CoroutinePlanner::follow_route(const FrameRoute& route, Plan::Frame& frame) {
  if (frame.registers.size() != route.old_registers) fail_for_frame("the number of registers is wrong");
  std::vector<Datum>& registers = work_.plan.moved_registers.emplace_back();
  for (const std::optional<std::size_t> source : route.sources) {
    const auto upvalue = route.upvalues.find(registers.size());
    const Datum value = source ? frame.registers[*source]
                        : upvalue == route.upvalues.end()
                            ? Datum()
                            : inside_cell(document_, document_.get(frame.function, upvalue->second));
    const bool is_severed =
        inside_cell(document_, value) != value && !has_register(route.site->captured, registers.size());
    if (is_severed && !route.site->is_tail_call) severed_cells_.emplace_back(value.node(), frame.code);
    registers.push_back(is_severed ? inside_cell(document_, value) : value);
  }
  frame.registers = registers;
  frame.literals = route.literals;
  frame.site = route.site;
  frame.at = route.at;
  if (!frame.code->facts.is_vararg) frame.varargs = {};
}

void CoroutinePlanner::refuse_severed_cells() {
  std::set<const FunctionCode*> refused;
  for (const auto& [cell, code] : severed_cells_) {
    if (work_.plan.actions[cell] == Plan::Action::none || !refused.insert(code).second) continue;
    const std::string path = work_.path_to(cell);
    work_.plan.refusals.push_back(
        {Code::upvalue_missing, path, code->file, code->facts.line,
         fmt::format("{}: a saved closure shares a local of {}, whose new code no longer shares it", path,
                     describe_function(code->title)),
         "keep that closure inside the function"});
  }
}

void CoroutinePlanner::check_registers(const Plan::Frame& frame) {
  for (std::size_t place = 0; place < frame.registers.size(); ++place) {
    const Datum value = frame.registers[place];
    if (inside_cell(document_, value) == value) {
      work_.reach(value);
      continue;
    }
    if (!has_register(frame.site->captured, place) || document_.has(value.node(), Tag::boot) ||
        is_open_[value.node()])
      fail_for_frame("a register is an upvalue that no closure could have there");
    is_open_.set(value.node(), true);
    closures_.reach_cell(value, true);
  }
  for (const int control : frame.site->numeric_loops) {
    const auto loop = frame.registers.subspan(static_cast<std::size_t>(control), 3);
    const Kind kind = loop[2].kind();
    if ((kind != Kind::integer && kind != Kind::number) || !loop[0].is(kind) || !loop[1].is(kind))
      fail_for_frame("the registers of a numeric `for` are not numbers of one kind");
  }
  for (const int table : frame.site->tables) {
    const Datum value =
        table < std::ssize(frame.registers) ? frame.registers[static_cast<std::size_t>(table)] : Datum();
    if (!value.is_node() || !document_.is_table(value.node()))
      fail_for_frame("a table constructor has no table");
  }
}

void CoroutinePlanner::plan_continuation(Datum saved, bool is_innermost, Plan::Frame& frame) {
  constexpr std::int64_t most_results = 255;
  const std::string_view name =
      expect_text(document_, document_.get(saved, key::continuation), "`continuation`");
  const auto known = std::ranges::find(work_.traits.continuations, name, &Continuation::name);
  if (known == work_.traits.continuations.end()) {
    return work_.plan.refusals.push_back(
        {Code::host_mismatch, work_.path_to(saved.node()), "", 0,
         fmt::format("a coroutine waits in the continuation {}, which this host has not named",
                     spell_string(name)),
         "name it with Saver::continuation"});
  }
  frame.registers = registers_of(saved);
  for (const Datum value : frame.registers) work_.reach(value);
  frame.context = static_cast<lua_KContext>(expect_integer(document_.get(saved, key::context), "`context`"));
  const Datum handler = document_.get(saved, key::handler);
  const std::int64_t slot = handler.is_nil() ? 0 : expect_integer(handler, "`handler`");
  const std::int64_t results =
      is_innermost ? 0 : expect_integer(document_.get(saved, key::results), "`results`");
  if (results < LUA_MULTRET || results > most_results || (is_innermost && !handler.is_nil()))
    fail_for_frame("that C function cannot wait so");
  if (slot < 0 || slot > std::ssize(frame.registers) ||
      (slot != 0 && !work_.may_be_function(frame.registers[static_cast<std::size_t>(slot - 1)])))
    fail_for_frame("a message handler is no function");
  frame.results_wanted = static_cast<int>(results);
  frame.resumable = {nullptr, known->function, 0, !handler.is_nil(), static_cast<int>(slot)};
}

Plan::Frame CoroutinePlanner::plan_c_frame(Datum saved, bool is_innermost) {
  Plan::Frame frame{document_.get(saved, key::function)};
  const Permanent* permanent = work_.permanent(frame.function);
  // A permanent that is missing is refused in its own place.
  if (permanent == nullptr && !document_.get(frame.function, Tag::name).is_nil()) return frame;
  if (permanent != nullptr ? permanent->function == nullptr
                           : document_.get(frame.function, Tag::native).is_nil())
    fail_for_frame(is_innermost ? "the last is no C function" : "`function` is no function");
  if (!document_.get(saved, key::continuation).is_nil()) plan_continuation(saved, is_innermost, frame);
  if (is_innermost || !document_.get(saved, key::continuation).is_nil()) return frame;

  const Resumable* resumable =
      permanent == nullptr ? nullptr : work_.traits.find_resumable(permanent->function);
  if (resumable == nullptr) fail_for_frame("that C function cannot wait so");
  frame.resumable = *resumable;
  frame.registers = registers_of(saved);
  const int slots = frame.resumable->slots;
  const auto count = static_cast<int>(frame.registers.size());
  frame.context = slots - 1;
  if (const Datum status = document_.get(saved, key::unwinds); !status.is_nil()) {
    // After its own slots come a nil, the locals that are still to be closed, and the error.
    if (expect_integer(status, "`unwinds`") < LUA_ERRRUN || status.integer() > LUA_ERRERR ||
        !frame.resumable->is_protected || count < slots + 2)
      fail_for_frame("that C function cannot close locals so");
    frame.unwinds = static_cast<int>(status.integer());
    frame.further_closes = read_closes(saved, slots + 1, count - 1);
  } else if (count != slots) {
    fail_for_frame("that C function cannot wait so");
  }
  for (const Datum value : frame.registers) work_.reach(value);
  if (frame.resumable->handler != 0 &&
      !work_.may_be_function(frame.registers[static_cast<std::size_t>(frame.resumable->handler - 1)]))
    fail_for_frame("a message handler is no function");
  return frame;
}

}  // namespace moonstate::detail
