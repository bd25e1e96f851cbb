// The part of Restorer that builds coroutines. The VM trusts its registers, so each frame is checked here.
#include <algorithm>

#include "common/hash.hpp"
#include "persist/restore.hpp"
#include "snapshot/expect.hpp"
#include "snapshot/path.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {
namespace {

void make_room(lua_State* thread, std::size_t slots) {
  if (slots > LUAI_MAXSTACK || lua_checkstack(thread, static_cast<int>(slots) + 2 * LUA_MINSTACK) == 0)
    fail("not enough memory for a coroutine's stack");
}

[[noreturn]] void fail_for_frame(std::string_view cause) {
  fail("the save is invalid: in a coroutine's frame, {}", cause);
}

}  // namespace

const std::string* Restorer::staleness_of(NodeId thread) {
  const auto [known, is_new] = staleness_.try_emplace(thread);
  const auto frames = expect_list(document_, document_.get(Datum::of_node(thread), Tag::frames), "`$frames`");
  for (auto frame = frames.rbegin(); is_new && frame != frames.rend() && known->second.empty(); ++frame) {
    const Datum function = document_.get(*frame, "function");
    if (document_.get(function, Tag::fn).is_nil()) continue;
    std::string reason;
    const Code* code = code_of(function.node(), reason);
    if (code == nullptr) {
      known->second = "waits where " + reason;
    } else if (expect_text(document_, document_.get(*frame, "code"), "a frame's `code`") !=
               hex_word(code->facts.outline)) {
      known->second = fmt::format("waits inside {}, which has changed", describe_function(code->name));
    }
  }
  return known->second.empty() ? nullptr : &known->second;
}

const std::string* Restorer::retire_if_stale(Datum thread) {
  if (document_.get(thread, Tag::thread).is_nil())
    fail("the save is invalid: a task's `thread` must be a `$thread`");
  const std::string* reason = staleness_of(thread.node());
  // A task cannot go on without a coroutine of its own, such as the iterator of its loop.
  for (const Datum frame : expect_list(document_, document_.get(thread, Tag::frames), "`$frames`")) {
    for (Datum value : expect_list(document_, document_.get(frame, "registers"), "`registers`")) {
      if (reason != nullptr || document_.get(value, Tag::native).is_nil() ||
          document_.items(value.node()).empty())
        continue;
      value = document_.items(value.node())[0];
      if (!document_.get(value, Tag::thread).is_nil() && (reason = staleness_of(value.node())) != nullptr)
        retired_.insert(value.node());
    }
  }
  if (reason != nullptr) retired_.insert(thread.node());
  return reason;
}

void Restorer::move_to(lua_State* thread, Datum value) {
  make_room(thread, 1);
  push(value);
  lua_xmove(L_, thread, 1);
}

void Restorer::fill_stale_thread(NodeId id, lua_State* thread) {
  const auto frames = document_.items(document_.get(Datum::of_node(id), Tag::frames).node());
  if (retired_.contains(id)) {
    for (const Datum frame : frames) {
      const auto registers = expect_list(document_, document_.get(frame, "registers"), "`registers`");
      for (const Datum place : expect_list(document_, document_.get(frame, "close"), "`close`")) {
        if (expect_integer(place, "a `close`") < 1 || place.integer() > std::ssize(registers))
          fail_for_frame("`close` is no register");
        move_to(thread, inside_cell(document_, registers[place.bits() - 1]));
        arm_close(thread, lua_gettop(thread));
      }
    }
    return;
  }
  if (stale_tasks == StaleTasks::fail)
    fail("the coroutine {} {}; stale tasks can be dropped or restarted instead", path_to(document_, id),
         *staleness_of(id));
  const Datum body = document_.get(frames[0], "function");
  const bool restarts =
      stale_tasks == StaleTasks::restart && document_.get(frames[0], "tail").is_nil() && has_code_for(body);
  (restarts ? report.restarted : report.dropped)
      .push_back(fmt::format("the coroutine {}, which {}", path_to(document_, id), *staleness_of(id)));
  if (restarts) move_to(thread, body);
}

void Restorer::add_lua_frame(lua_State* thread, Datum frame, FramePlan& plan) {
  const Datum function = document_.get(frame, "function");
  const Prototype* prototype = expect_code(function.node()).facts.prototype;
  const std::int64_t at = expect_integer(document_.get(frame, "at"), "a frame's `at`");
  if (!sites_.contains({prototype, at})) sites_[{prototype, at}] = call_site(prototype, at);
  const std::optional<CallSite>& found = sites_[{prototype, at}];
  if (!found) fail_for_frame("`at` is no place where its function can wait");
  const CallSite& site = *found;
  const FrameShape shape = frame_shape(prototype);
  const auto registers = expect_list(document_, document_.get(frame, "registers"), "`registers`");
  const auto varargs = expect_list(document_, document_.get(frame, "varargs"), "`varargs`");
  if (std::ssize(registers) != site.registers) fail_for_frame("the number of registers is wrong");
  if (!varargs.empty() && !shape.is_vararg) fail_for_frame("its function takes no varargs");
  if (shape.is_vararg) {
    move_to(thread, function);
    for (int i = 0; i < shape.parameters; ++i) move_to(thread, {});
    for (const Datum value : varargs) move_to(thread, value);
  }
  move_to(thread, function);
  make_room(thread, static_cast<std::size_t>(shape.registers));
  plan = {lua_gettop(thread), !document_.get(frame, "tail").is_nil(), &site, static_cast<int>(at),
          static_cast<int>(varargs.size())};
  const int first = plan.function_slot + 1;
  for (const Datum value : registers) {
    const int place = lua_gettop(thread) + 1 - first;
    const bool is_open = inside_cell(document_, value) != value;
    if (is_open && (std::ranges::count(site.captured, place) == 0 || document_.has(value.node(), Tag::boot) ||
                    !opened_.insert(value.node()).second))
      fail_for_frame("a register is an upvalue that no closure could have there");
    if (is_open) open_cells_.emplace_back(first + place, value);
    move_to(thread, inside_cell(document_, value));
    if (std::ranges::count(site.closes, place) != 0 && lua_toboolean(thread, -1) != 0)
      closes_.push_back(first + place);
  }
  for (const int control : site.numeric_loops) {
    const auto loop = registers.subspan(static_cast<std::size_t>(control), 3);
    const Kind kind = loop[2].kind();
    if ((kind != Kind::integer && kind != Kind::number) || !loop[0].is(kind) || !loop[1].is(kind))
      fail_for_frame("the registers of a numeric `for` are not numbers of one kind");
  }
  for (const int table : site.tables) {
    const Datum value = registers[static_cast<std::size_t>(table)];
    if (!lua_istable(thread, first + table) || inside_cell(document_, value) != value)
      fail_for_frame("a table constructor has no table");
  }
}

void Restorer::add_c_frame(lua_State* thread, Datum frame, bool is_innermost, FramePlan& plan) {
  move_to(thread, document_.get(frame, "function"));
  const lua_CFunction function = lua_tocfunction(thread, -1);
  if (function == nullptr)
    fail_for_frame(is_innermost ? "the last is no C function" : "`function` is no function");
  plan = {lua_gettop(thread)};
  if (is_innermost) return;
  const auto resumable = std::ranges::find(dialect_.resumables, function, &Resumable::function);
  const auto registers = expect_list(document_, document_.get(frame, "registers"), "`registers`");
  if (resumable == dialect_.resumables.end() || std::ssize(registers) != resumable->slots)
    fail_for_frame("that C function cannot wait so");
  for (const Datum value : registers) move_to(thread, value);
  if (resumable->handler != 0 && !lua_isfunction(thread, plan.function_slot + resumable->handler))
    fail_for_frame("a message handler is no function");
  plan.continuation = resumable->continuation;
  plan.context = resumable->slots - 1;
  plan.is_protected = resumable->is_protected;
  plan.handler = resumable->handler;
}

void Restorer::fill_thread(NodeId id) {
  if (!inspector_.is_direct()) fail("{}", unknown_layout_message);
  lua_State* thread = lua_tothread(L_, -1);
  const Datum node = Datum::of_node(id);
  const std::string_view status = document_.text(document_.get(node, Tag::thread));
  const auto frames = expect_list(document_, document_.get(node, Tag::frames), "`$frames`");
  if (status == "fresh" && document_.items(id).size() == 1) return move_to(thread, document_.items(id)[0]);
  if (status == "dead") {
    if (!document_.has(id, Tag::close)) return;
    for (const Datum value : expect_list(document_, document_.get(node, Tag::close), "`$close`")) {
      move_to(thread, value);
      arm_close(thread, lua_gettop(thread));
    }
    move_to(thread, document_.get(node, Tag::error));
    return kill_thread(thread);
  }
  if (status != "suspended" || frames.empty())
    fail("the save is invalid: the coroutine {} has no status that fits it", path_to(document_, id));
  if (retired_.contains(id) || staleness_of(id) != nullptr) return fill_stale_thread(id, thread);
  plans_.assign(frames.size(), {});
  open_cells_.clear();
  closes_.clear();
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const bool is_innermost = i + 1 == frames.size();
    const bool is_lua =
        !is_innermost && !document_.get(document_.get(frames[i], "function"), Tag::fn).is_nil();
    is_lua ? add_lua_frame(thread, frames[i], plans_[i])
           : add_c_frame(thread, frames[i], is_innermost, plans_[i]);
  }
  // Whatever can fail comes first, so that no half-built coroutine is left for the collector.
  for (const auto& [slot, cell] : open_cells_) {
    push_cell(cell);
    if (partners_[cell.node()] != no_node) fail_for_frame("a register is one of a file's locals");
    lua_pop(L_, 1);
  }
  suspend_thread(L_, thread, plans_);
  for (const int slot : closes_) arm_close(thread, slot);
  for (const auto& [slot, cell] : open_cells_) {
    push_cell(cell);
    inspector_.push(read_slot(thread, slot));
    lua_setupvalue(L_, -2, 1);
    open_cell(L_, thread, slot);
    lua_pop(L_, 1);
  }
}

}  // namespace moonstate::detail
