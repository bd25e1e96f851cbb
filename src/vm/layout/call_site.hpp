#pragma once

#include <optional>
#include <vector>

#include "vm/layout/chunk_facts.hpp"

namespace moonstate::detail {

/// A place where a function can be suspended, and what the VM trusts its registers to hold there.
struct CallSite {
  enum class Kind : std::uint8_t {
    call,
    /// A generic `for` calls its iterator.
    iteration,
    /// An index, an assignment, arithmetic or a comparison calls a metamethod.
    operation,
    // At these, a frame has further registers: the operands that are left; the locals that are still to be
    // closed; and those with the results.
    concatenation,
    block_end,
    function_end,
  };

  bool is_in_outline() const { return kind == Kind::call || kind == Kind::iteration; }
  bool closes_locals() const { return kind == Kind::block_end || kind == Kind::function_end; }

  Kind kind = Kind::call;
  /// How many registers are live; the function called stands in the next.
  int registers = 0;
  /// The most that a frame may have beyond those.
  int further_registers = 0;
  /// Those among them that hold nothing which will be read.
  std::vector<int> dead;
  /// At the function's end, the register of its first result.
  int first_result = 0;
  /// How many the function called is to give.
  int results = 0;
  int line = 0;
  bool is_tail_call = false;
  /// Its function is stripped, and what its registers hold cannot be told without the scopes of its locals.
  bool needs_debug_information = false;
  /// The first of the three control registers of each numeric `for` around it.
  std::vector<int> numeric_loops;
  /// The register of the iterator of each generic `for` around it.
  std::vector<int> generic_loops;
  /// Registers that hold a table whose constructor is unfinished.
  std::vector<int> tables;
  /// Those beyond the locals that hold the outcome of a comparison.
  std::vector<int> outcomes;
  /// Past a function's 255th constant, Lua holds the key of an assignment in a register, and so a table that
  /// is an upvalue.
  struct FarTarget {
    int place = 0;
    /// The key, or the name of the upvalue.
    std::string text;
    bool is_upvalue = false;
  };
  std::vector<FarTarget> far_targets;
  /// Registers to be closed, ascending.
  std::vector<int> closes;
  /// Locals that a closure in their own scope captures: only these may be open upvalues.
  std::vector<int> captured;
  /// How many calls come before it in its function; if it iterates, how many generic `for` loops end before
  /// it.
  std::size_t ordinal = 0;
  /// The names of the first registers. The rest hold what an unfinished statement has computed.
  std::vector<std::string> locals;
};

/// Nothing unless the instruction can call a function.
std::optional<CallSite> call_site(const Prototype* function, std::int64_t at);
/// The instruction of the site that has this `ordinal`.
std::optional<int> instruction_of_call(const Prototype* function, bool iterates, std::size_t ordinal);

}  // namespace moonstate::detail
