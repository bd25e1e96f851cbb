#pragma once

#include <cstdint>
#include <vector>

#include "vm/layout/structs.hpp"

// Lua 5.4's instructions, as far as they matter here.
namespace moonstate::detail::lua54 {

enum class Op : std::uint8_t {
  move = 0,
  load_constant = 3,
  load_far_constant = 4,
  load_false_and_skip = 6,
  load_nil = 8,
  get_upvalue = 9,
  set_upvalue = 10,
  get_global = 11,
  get_table = 12,
  get_index = 13,
  get_field = 14,
  set_global = 15,
  set_table = 16,
  set_index = 17,
  set_field = 18,
  new_table = 19,
  self = 20,
  add_immediate = 21,
  first_with_constant = 22,
  last_with_constant = 31,
  first_binary = 34,
  binary_metamethod = 46,
  constant_metamethod = 48,
  negate = 49,
  logical_not = 51,
  length = 52,
  concat = 53,
  close = 54,
  to_be_closed = 55,
  jump = 56,
  equals = 57,
  at_most = 59,
  equals_constant = 60,
  below_immediate = 62,
  at_least_immediate = 65,
  test = 66,
  test_set = 67,
  call = 68,
  tail_call = 69,
  return_many = 70,
  return_none = 71,
  return_one = 72,
  numeric_loop = 73,
  prepare_numeric_loop = 74,
  prepare_generic_loop = 75,
  generic_call = 76,
  generic_loop = 77,
  set_list = 78,
  closure = 79,
  vararg = 80,
  prepare_varargs = 81,
  extra_argument = 82,
};

/// An instruction can hold no later one as a key.
inline constexpr int last_near_constant = 255;

class Instruction {
 public:
  Instruction(const Function& function, int at) : word_(function.code[at]) {}

  std::uint32_t word() const { return word_; }
  Op op() const { return static_cast<Op>(word_ & 0x7f); }
  int a() const { return bits(7, 8); }
  bool k() const { return bits(15, 1) != 0; }
  int b() const { return bits(16, 8); }
  int c() const { return bits(24, 8); }
  int bx() const { return bits(15, 17); }
  int ax() const { return bits(7, 25); }

  /// For a jump or a loop at `at`, where it may go; otherwise the next instruction.
  int target(int at) const {
    if (op() == Op::jump) return at + 1 + ax() - ((1 << 24) - 1);
    return op() == Op::numeric_loop || op() == Op::generic_loop ? at + 1 - bx() : at + 1;
  }
  bool is_between(Op first, Op last) const { return op() >= first && op() <= last; }
  bool stores_in_table() const { return op() >= Op::set_global && op() <= Op::set_field; }
  bool writes(int reg) const {
    if (op() == Op::load_nil) return a() <= reg && reg <= a() + b();
    if (op() == Op::call || op() == Op::vararg) return a() <= reg;
    if (a() != reg || op() == Op::set_upvalue || stores_in_table()) return false;
    if (op() >= Op::binary_metamethod && op() <= Op::constant_metamethod) return false;
    return op() <= Op::concat || op() == Op::test_set || op() == Op::closure;
  }

 private:
  int bits(int shift, int count) const { return static_cast<int>(word_ >> shift & ((1U << count) - 1)); }

  std::uint32_t word_;
};

/// The locals in scope at an instruction, by register.
inline std::vector<const LocalInfo*> locals_at(const Function& function, int at) {
  std::vector<const LocalInfo*> active;
  for (int i = 0; i < function.local_count && function.locals[i].start <= at; ++i) {
    if (at < function.locals[i].end) active.push_back(&function.locals[i]);
  }
  return active;
}

}  // namespace moonstate::detail::lua54
