#pragma once

#include <optional>
#include <vector>

#include "vm/layout/chunk_facts.hpp"

namespace moonstate::detail {

/// A place where a function can be suspended, and what the VM trusts its registers to hold there.
struct CallSite {
  /// How many registers are live; the function called stands in the next.
  int registers = 0;
  int results = 0;
  int line = 0;
  /// Whether it is a generic `for` that calls its iterator.
  bool iterates = false;
  bool is_tail_call = false;
  /// The first of the three control registers of each numeric `for` around it.
  std::vector<int> numeric_loops;
  /// The register of the iterator of each generic `for` around it.
  std::vector<int> generic_loops;
  /// Registers that hold a table whose constructor is unfinished.
  std::vector<int> tables;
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

/// Nothing unless the instruction is a call. Code that waits anywhere else is inside a metamethod.
std::optional<CallSite> call_site(const Prototype* function, std::int64_t at);
/// The instruction of the site that has this `ordinal`.
std::optional<int> instruction_of_call(const Prototype* function, bool iterates, std::size_t ordinal);

}  // namespace moonstate::detail
