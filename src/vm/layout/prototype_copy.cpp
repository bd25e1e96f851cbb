#include "vm/layout/prototype_copy.hpp"

namespace moonstate::detail {
namespace {

template <typename T>
T* in_copy(const HeapCopy& heap, const T* original) {
  return static_cast<T*>(const_cast<void*>(heap.translate(original)));
}

}  // namespace

PrototypeCopy::PrototypeCopy(const HeapCopy& heap, const Prototype* original)
    : function_(*in_copy(heap, original)) {
  const auto move = [&](auto*& pointer) { pointer = in_copy(heap, pointer); };
  move(function_.code);
  move(function_.line_steps);
  move(function_.absolute_lines);
  move(function_.locals);
  move(function_.inner);
  for (int i = 0; i < function_.local_count; ++i) move(locals_.emplace_back(function_.locals[i]).name);
  for (int i = 0; i < function_.inner_count; ++i) {
    move(inner_.emplace_back(*in_copy(heap, function_.inner[i])).upvalues);
    inner_addresses_.push_back(&inner_.back());
  }
  function_.locals = locals_.data();
  function_.inner = inner_addresses_.data();
}

}  // namespace moonstate::detail
