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
};

/// Nothing unless the instruction is a call. Code that waits anywhere else is inside a metamethod.
std::optional<CallSite> call_site(const Prototype* function, std::int64_t at);

}  // namespace moonstate::detail
