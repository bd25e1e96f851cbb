#include "vm/layout/liveness.hpp"

#include <vector>

#include "vm/layout/instruction.hpp"

namespace moonstate::detail {
namespace {

using lua54::Instruction;
using lua54::Op;

/// A negative count stands for all the registers from `first` on.
RegisterSet registers_from(int first, int count = 1) {
  const RegisterSet above = ~RegisterSet() << static_cast<std::size_t>(first);
  return count < 0 ? above : above & ~(above << static_cast<std::size_t>(count));
}

RegisterSet registers_read(const Prototype& function, Instruction code) {
  const RegisterSet a = registers_from(code.a());
  const RegisterSet b = registers_from(code.b());
  const RegisterSet c = registers_from(code.c());
  const RegisterSet c_unless_constant = code.k() ? RegisterSet() : c;
  switch (code.op()) {
    case Op::move:
    case Op::get_index:
    case Op::get_field:
    case Op::test_set: return b;
    case Op::get_table: return b | c;
    case Op::self: return b | c_unless_constant;
    case Op::set_global: return c_unless_constant;
    case Op::set_table: return a | b | c_unless_constant;
    case Op::set_index:
    case Op::set_field: return a | c_unless_constant;
    case Op::set_upvalue:
    case Op::to_be_closed:
    case Op::return_one: return a;
    case Op::concat: return registers_from(code.a(), code.b());
    case Op::call:
    case Op::tail_call: return registers_from(code.a(), code.b() == 0 ? -1 : code.b());
    case Op::return_many: return registers_from(code.a(), code.b() - 1);
    case Op::set_list: return registers_from(code.a(), code.b() == 0 ? -1 : code.b() + 1);
    case Op::numeric_loop:
    case Op::prepare_numeric_loop:
    case Op::generic_call: return registers_from(code.a(), 3);
    case Op::prepare_generic_loop: return registers_from(code.a(), 4);
    case Op::closure: {
      RegisterSet captured;
      const Prototype& inner = *function.inner[code.bx()];
      for (int i = 0; i < inner.upvalue_count; ++i) {
        if (inner.upvalues[i].in_stack != 0) captured.set(inner.upvalues[i].index);
      }
      return captured & ~a;
    }
    default: break;
  }
  if (code.is_between(Op::add_immediate, Op::constant_metamethod))
    return code.op() < Op::first_binary ? b : code.op() < Op::binary_metamethod ? b | c : RegisterSet();
  if (code.is_between(Op::negate, Op::length)) return b;
  if (code.is_between(Op::equals, Op::at_most)) return a | b;
  return code.is_between(Op::equals_constant, Op::test) ? a : RegisterSet();
}

RegisterSet registers_written(Instruction code) {
  switch (code.op()) {
    case Op::load_nil: return registers_from(code.a(), code.b() + 1);
    case Op::self: return registers_from(code.a(), 2);
    case Op::call:
    case Op::vararg: return registers_from(code.a(), -1);
    case Op::prepare_numeric_loop: return registers_from(code.a() + 3, -1);
    case Op::generic_call: return registers_from(code.a() + 4, -1);
    default: return code.writes(code.a()) ? registers_from(code.a()) : RegisterSet();
  }
}

/// What is live before each instruction, and nothing after the last.
class Liveness {
 public:
  explicit Liveness(const Prototype& function) : before_(static_cast<std::size_t>(function.code_size) + 2) {
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      for (int at = function.code_size - 1; at >= 0; --at) {
        const Instruction code(function, at);
        const RegisterSet live = registers_read(function, code) | after(code, at);
        has_grown = has_grown || live != before(at);
        before_[static_cast<std::size_t>(at)] = live;
      }
    }
  }

  const RegisterSet& before(int at) const { return before_[static_cast<std::size_t>(at)]; }

  /// Less what the instruction itself writes.
  RegisterSet after(Instruction code, int at) const {
    const RegisterSet kept = ~registers_written(code);
    if (code.is_between(Op::equals, Op::test_set)) return (before(at + 1) & kept) | before(at + 2);
    if (code.is_between(Op::tail_call, Op::return_one)) return {};
    switch (code.op()) {
      case Op::jump: return before(code.target(at));
      case Op::load_false_and_skip: return before(at + 2) & kept;
      case Op::prepare_generic_loop: return before(at + 1 + code.bx());
      case Op::prepare_numeric_loop: return (before(at + 1) | before(at + 2 + code.bx())) & kept;
      default: return (before(at + 1) | before(code.target(at))) & kept;
    }
  }

 private:
  std::vector<RegisterSet> before_;
};

}  // namespace

RegisterSet live_after_operation(const Prototype& function, int at) {
  const Instruction code(function, at);
  const Liveness liveness(function);
  // The object of a method call is in place before the method is sought.
  if (code.op() == Op::self) return liveness.after(code, at) | registers_from(code.a() + 1);
  if (!code.is_between(Op::binary_metamethod, Op::constant_metamethod)) return liveness.after(code, at);
  return liveness.after(code, at) & ~registers_written({function, at - 1});
}

}  // namespace moonstate::detail
