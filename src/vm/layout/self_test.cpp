#include "vm/layout/self_test.hpp"

#include <atomic>
#include <bit>
#include <memory>
#include <moonstate/error.hpp>

#include "vm/layout/inspector.hpp"
#include "vm/layout/instruction.hpp"
#include "vm/protect.hpp"

namespace moonstate::detail {
namespace {

using namespace lua54;  // NOLINT(google-build-using-namespace)

std::atomic<bool> layout_distrusted = false;

// Suspends with a vararg, a pending close, an open upvalue and a protected call.
constexpr std::string_view probe_source = R"(local protected, yield, closable = ...
local closing <close> = closable
local count = 7
local function read() return count end
protected(read, yield)
return count, 2.5)";

int probe_continuation(lua_State* /*L*/, int /*status*/, lua_KContext /*context*/) { return 0; }

int probe_protected(lua_State* L) { return lua_pcallk(L, 0, 3, 1, 11, probe_continuation); }

int probe_yield(lua_State* L) { return lua_yield(L, 0); }

// Each pointer is compared with what the API says before anything is read through it.

bool thread_fits(lua_State* L) {
  lua_Debug running;
  const Thread& thread = *thread_of(L);
  if (lua_getstack(L, 0, &running) == 0 || static_cast<void*>(running.i_ci) != thread.frame) return false;
  if (thread.top - thread.frame->function != lua_gettop(L) + 1 || thread.base_frame.function != thread.stack)
    return false;
  const lua_Hook hook = [](lua_State*, lua_Debug*) {};
  lua_sethook(L, hook, LUA_MASKLINE, 0);
  const bool hook_fits = thread.hook == hook;
  lua_sethook(L, nullptr, 0, 0);
  const Global& global = *thread.global;
  const std::ptrdiff_t bytes = std::ptrdiff_t{lua_gc(L, LUA_GCCOUNT)} * 1024 + lua_gc(L, LUA_GCCOUNTB);
  return hook_fits && global.allocate == lua_getallocf(L, nullptr) &&
         global.total_bytes + global.debt == bytes && global.main_thread == &thread;
}

bool values_fit(lua_State* L) {
  const auto top_is = [&](Raw::Type type) { return slot_at(L, -1)->tag == type; };
  const auto top_object = [&] { return object_in<const void>(slot_at(L, -1)->bits) == lua_topointer(L, -1); };
  lua_pushboolean(L, 1);
  bool fits = top_is(Raw::truth);
  lua_pushnumber(L, 2.5);
  fits = fits && top_is(Raw::number) && slot_at(L, -1)->bits == std::bit_cast<std::uint64_t>(2.5);
  for (const std::string_view text : {std::string_view("short"), probe_source}) {
    push_text(L, text);
    fits = fits && top_object() && text_of(object_in<String>(slot_at(L, -1)->bits)) == text;
  }
  lua_createtable(L, 3, 2);
  if (!fits || !top_is(Raw::table) || !top_object()) return false;
  const Table& table = *object_in<Table>(slot_at(L, -1)->bits);
  for (const int key : {2, -7}) {
    lua_pushinteger(L, 40);
    lua_rawseti(L, -2, key);
  }
  lua_pushcfunction(L, [](lua_State*) { return 0; });
  lua_setfield(L, -2, "__gc");
  lua_pushvalue(L, -1);
  lua_setmetatable(L, -2);
  if (table.metatable != &table || table.array_limit != 3 || table.entries_log2 != 1) return false;
  const Entry& entry = table.entries[table.entries[0].key_tag == Raw::integer ? 0 : 1];
  return table.array[1].bits == 40 && table.array[1].tag == Raw::integer && entry.value_bits == 40 &&
         entry.key_bits == static_cast<std::uint64_t>(-7) &&
         static_cast<const void*>(thread_of(L)->global->finalizable) == &table;
}

bool closures_and_userdata_fit(lua_State* L) {
  const HeapView heap;
  const auto top = [&] { return Raw{slot_at(L, -1)->bits, static_cast<Raw::Type>(slot_at(L, -1)->tag)}; };
  lua_pushinteger(L, 40);
  lua_pushcclosure(L, probe_yield, 1);
  const NativeClosure& closure = *object_in<NativeClosure>(top().bits);
  bool fits =
      closure.function == probe_yield && closure.upvalue_count == 1 && closure.first_upvalue.bits == 40;
  for (const int user_values : {0, 2}) {
    const void* block = lua_newuserdatauv(L, 5, user_values);
    const std::string_view bytes = heap.bytes_of(top());
    fits = fits && bytes.data() == block && bytes.size() == 5;
  }
  return fits;
}

bool code_fits(const Function& function) {
  if (function.is_vararg == 0 || function.upvalue_count != 1 || function.inner_count != 1 ||
      function.local_count != 6)
    return false;
  const Function& inner = *function.inner[0];
  return text_of(function.source) == "=probe" && text_of(function.locals[4].name) == "count" &&
         inner.first_line == 4 && text_of(inner.upvalues[0].name) == "count" &&
         inner.upvalues[0].in_stack == 1 && inner.upvalues[0].index == 4 && function.constant_count == 1 &&
         function.constants[0].tag == Raw::number && Instruction(function, 0).op() == Op::prepare_varargs &&
         Instruction(function, 1).op() == Op::vararg && Instruction(function, 3).op() == Op::to_be_closed &&
         Instruction(function, 5).op() == Op::closure;
}

bool frames_fit(lua_State* L) {
  lua_State* probe = lua_newthread(L);
  if (luaL_loadbuffer(L, probe_source.data(), probe_source.size(), "=probe") != LUA_OK) return false;
  const Closure& closure = *object_in<Closure>(slot_at(L, -1)->bits);
  if (closure.first_cell != lua_upvalueid(L, -1, 1) || !code_fits(*closure.function)) return false;
  lua_pushcfunction(L, probe_protected);
  lua_pushcfunction(L, probe_yield);
  lua_newtable(L);
  lua_pushcfunction(L, probe_yield);
  lua_setfield(L, -2, "__close");
  lua_pushvalue(L, -1);
  lua_setmetatable(L, -2);
  lua_xmove(L, probe, 4);
  int results = 0;
  lua_Debug outermost;
  if (lua_resume(probe, L, 3, &results) != LUA_YIELD || lua_getstack(probe, 2, &outermost) == 0) return false;
  const Thread& thread = *thread_of(probe);
  if (static_cast<void*>(outermost.i_ci) != thread.base_frame.next) return false;
  const Frame& script = *thread.base_frame.next;
  const Frame& protecting = *script.next;
  const auto offset = [&](const TaggedValue* slot) {
    return (slot - thread.stack) * std::ptrdiff_t{sizeof(TaggedValue)};
  };
  const auto at = static_cast<int>(script.lua.next_instruction - closure.function->code) - 1;
  if (at < 0 || at >= closure.function->code_size || thread.open_cells == nullptr) return false;
  const Instruction call(*closure.function, at);
  return call.op() == Op::call && protecting.function == script.function + 1 + call.a() &&
         script.lua.vararg_count == 3 && script.status == is_fresh &&
         protecting.status == (is_c | is_protected | allowed_hooks) &&
         protecting.c.continuation == probe_continuation && protecting.c.context == 11 &&
         protecting.next->results == 3 && protecting.callee_offset == offset(protecting.next->function) &&
         thread.handler == offset(protecting.function + 1) && thread.to_close == script.function + 4 &&
         thread.to_close->close_distance == thread.to_close - thread.stack &&
         thread.open_cells->value == script.function + 5 &&
         thread.open_cells->previous_open == &thread.open_cells &&
         thread.global->with_open_cells == &thread && thread.frame_count == 3 && thread.status == LUA_YIELD;
}

/// Headers may be newer than the library, and Lua does not tell its release. From 5.4.4 on, the collector
/// takes no orders inside a finalizer. Earlier releases have the same structs, but keep other things in a
/// frame.
bool is_recent_release(lua_State* L) {
  bool is_recent = false;
  *static_cast<bool**>(lua_newuserdatauv(L, sizeof(bool*), 0)) = &is_recent;
  lua_newtable(L);
  lua_pushcfunction(L, [](lua_State* inner) {
    **static_cast<bool**>(lua_touserdata(inner, 1)) = lua_gc(inner, LUA_GCCOUNT) == -1;
    return 0;
  });
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  lua_pop(L, 1);
  lua_gc(L, LUA_GCCOLLECT);
  return is_recent;
}

bool run_self_test() {
  if (sizeof(void*) != 8 || sizeof(lua_Integer) != 8 || sizeof(lua_Number) != 8) return false;
  const std::unique_ptr<lua_State, decltype(&lua_close)> state(luaL_newstate(), lua_close);
  if (!state) throw std::bad_alloc();
  bool fits = false;
  protect(state.get(), [&](lua_State* L) {
    fits = is_recent_release(L) && thread_fits(L) && values_fit(L) && closures_and_userdata_fit(L) &&
           frames_fit(L);
  });
  return fits;
}

}  // namespace

bool layout_is_known() {
  static const bool passed = run_self_test();
  return passed && !layout_distrusted.load(std::memory_order_relaxed);
}

void expect_known_layout() {
  if (!layout_is_known()) throw Error(unknown_layout_message, Code::unknown_layout);
}

void distrust_layout(bool distrusted) { layout_distrusted = distrusted; }

}  // namespace moonstate::detail
