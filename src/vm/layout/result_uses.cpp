#include "vm/layout/result_uses.hpp"

#include "vm/layout/heap_view.hpp"
#include "vm/layout/instruction.hpp"
#include "vm/layout/stack.hpp"

namespace moonstate::detail {
namespace {

bool has_single_round(const lua54::Function& function, int prepare) {
  using lua54::Instruction;
  using lua54::Op;
  const int end = prepare + 1 + Instruction(function, prepare).bx();
  // After a `break` or a `return`, a body that has closures still ends by closing them.
  const int last = end - (Instruction(function, end - 1).op() == Op::close ? 2 : 1);
  const Instruction leaving(function, last);
  const bool leaves = leaving.is_between(Op::return_many, Op::return_one) ||
                      (leaving.op() == Op::jump && leaving.target(last) > end);
  if (last <= prepare || !leaves || Instruction(function, last - 1).is_between(Op::equals, Op::test_set))
    return false;
  for (int at = prepare + 1; at < last; ++at) {
    const Instruction code(function, at);
    if (code.op() == Op::jump && code.target(at) > last && code.target(at) <= end) return false;
  }
  return true;
}

bool is_only_tested(const lua54::Function& function, int next, int result) {
  using lua54::Op;
  const lua54::Instruction use(function, next);
  const bool is_nil_test =
      use.op() == Op::equals_constant && lua54::is_nil_tag(function.constants[use.b()].tag);
  if (use.a() != result || !(is_nil_test || use.op() == Op::test)) return false;
  for (int i = 0, active = 0; i < function.local_count && function.locals[i].start <= next; ++i) {
    if (next < function.locals[i].end && active++ == result) return false;
  }
  if (is_nil_test || !use.k()) return true;
  // `not next(t)` jumps past a statement, where `next(t) or x` jumps past an expression and keeps the value.
  const int target = lua54::Instruction(function, next + 1).target(next + 1);
  const lua54::Instruction passed(function, std::max(target - 1, 0));
  return target <= next || passed.is_between(Op::return_many, Op::return_one) ||
         (passed.op() == Op::call && passed.c() == 1) || passed.op() == Op::set_upvalue ||
         (passed.stores_in_table() && (passed.op() == Op::set_global || passed.a() < result));
}

}  // namespace

ResultUse use_of_results(lua_State* L, lua_CFunction relay) {
  using lua54::Instruction;
  using lua54::Op;
  for (const lua54::Frame* caller = lua54::thread_of(L)->frame->previous; caller != nullptr;
       caller = caller->previous) {
    if ((caller->status & lua54::is_c) != 0) {
      const bool is_relay = caller->function->tag == Raw::light_function &&
                            caller->function->bits == reinterpret_cast<std::uintptr_t>(relay);
      if (is_relay) continue;
      break;
    }
    const lua54::Function& function = *lua54::object_in<lua54::Closure>(caller->function->bits)->function;
    const auto next = static_cast<int>(caller->lua.next_instruction - function.code);
    if (next == 0) break;
    const Instruction call(function, next - 1);
    if (call.op() == Op::tail_call) continue;
    if (call.op() != Op::call) break;
    if (Instruction(function, next).op() == Op::prepare_generic_loop &&
        Instruction(function, next).a() == call.a())
      return has_single_round(function, next) ? ResultUse::single_round : ResultUse::loop;
    return call.c() == 2 && is_only_tested(function, next, call.a()) ? ResultUse::test : ResultUse::other;
  }
  return ResultUse::other;
}

}  // namespace moonstate::detail
