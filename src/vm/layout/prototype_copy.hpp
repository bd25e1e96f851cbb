#pragma once

#include <deque>
#include <vector>

#include "vm/heap_copy.hpp"
#include "vm/layout/structs.hpp"
#include "vm/raw.hpp"

namespace moonstate::detail {

/// A function's code as a HeapCopy has it, with pointers that lead into that copy. It is enough for
/// `call_site`.
class PrototypeCopy {
 public:
  PrototypeCopy(const HeapCopy& heap, const Prototype* original);
  PrototypeCopy(const PrototypeCopy&) = delete;
  PrototypeCopy& operator=(const PrototypeCopy&) = delete;

  const Prototype* get() const { return &function_; }

 private:
  Prototype function_;
  std::vector<lua54::LocalInfo> locals_;
  std::deque<Prototype> inner_;
  std::vector<Prototype*> inner_addresses_;
};

}  // namespace moonstate::detail
