#include "vm/layout/prototypes.hpp"

#include <algorithm>
#include <span>

#include "vm/layout/chunk_facts.hpp"
#include "vm/layout/structs.hpp"

namespace moonstate::detail {
namespace {

template <typename T>
std::span<T> span_of(T* first, int count) {
  return {first, static_cast<std::size_t>(count)};
}

std::string_view string_in(const lua54::TaggedValue& value) {
  return (value.tag & 15) == LUA_TSTRING ? lua54::text_of(lua54::object_in<lua54::String>(value.bits)) : "";
}

std::span<const lua54::TaggedValue> own_constants(const Prototype* function) {
  return span_of(function->constants, function->constant_count - (note_of(function).empty() ? 0 : 1));
}

// NOLINTNEXTLINE(misc-no-recursion): Lua's compiler bounds how functions nest.
bool add_constant(lua54::Global& global, Prototype& function, const lua54::TaggedValue& value) {
  const std::size_t size = static_cast<std::size_t>(function.constant_count) * sizeof value;
  void* grown = global.allocate(global.allocator_data, function.constants, size, size + sizeof value);
  if (grown == nullptr) return false;
  global.debt += std::ptrdiff_t{sizeof value};
  function.constants = static_cast<lua54::TaggedValue*>(grown);
  function.constants[function.constant_count++] = value;
  return std::ranges::all_of(span_of(function.inner, function.inner_count),
                             [&](Prototype* inner) { return add_constant(global, *inner, value); });
}

}  // namespace

int first_line_of(const Prototype* function) { return function->first_line; }
std::string_view chunk_name_at(const lua_Debug& record) {
  const auto* frame = reinterpret_cast<const lua54::Frame*>(record.i_ci);
  return lua54::text_of(lua54::object_in<lua54::Closure>(frame->function->bits)->function->source);
}

std::set<int> lines_with_code(const Prototype* chunk) {
  std::set<int> lines;
  for (const FunctionFacts& function : read_chunk_facts(chunk).functions) {
    for (int at = function.is_vararg ? 1 : 0; at < function.prototype->line_info_size; ++at)
      lines.insert(line_of(function.prototype, at));
  }
  return lines;
}

bool is_stripped(const Prototype* function) { return function->line_info_size == 0; }
std::string_view chunk_name_of(const Prototype* function) { return lua54::text_of(function->source); }

bool has_inner_functions(const Prototype* function) { return function->inner_count != 0; }

bool has_same_code(const Prototype* a, const Prototype* b) {
  const auto same_constant = [](const lua54::TaggedValue& ours, const lua54::TaggedValue& theirs) {
    return ours.tag == theirs.tag && string_in(ours) == string_in(theirs) &&
           ((ours.tag & 15) != LUA_TNUMBER || ours.bits == theirs.bits);
  };
  const auto same_upvalue = [](const lua54::UpvalueInfo& ours, const lua54::UpvalueInfo& theirs) {
    return ours.in_stack == theirs.in_stack && ours.index == theirs.index &&
           (ours.name == nullptr || theirs.name == nullptr ||
            lua54::text_of(ours.name) == lua54::text_of(theirs.name));
  };
  // An unfinished function has null among those inside it.
  return a != nullptr && b != nullptr && a->last_line == b->last_line &&
         a->parameter_count == b->parameter_count &&
         std::ranges::equal(span_of(a->code, a->code_size), span_of(b->code, b->code_size)) &&
         std::ranges::equal(own_constants(a), own_constants(b), same_constant) &&
         std::ranges::equal(span_of(a->upvalues, a->upvalue_count), span_of(b->upvalues, b->upvalue_count),
                            same_upvalue) &&
         std::ranges::equal(span_of(a->inner, a->inner_count), span_of(b->inner, b->inner_count),
                            has_same_code);
}

bool attach_note(lua_State* L) {
  Prototype& chunk = *lua54::object_in<lua54::Closure>(lua54::slot_at(L, -2)->bits)->function;
  const bool is_done = add_constant(*lua54::thread_of(L)->global, chunk, *lua54::slot_at(L, -1));
  lua_pop(L, 1);
  return is_done;
}

std::string_view note_of(const Prototype* function) {
  const std::string_view last =
      function->constant_count == 0 ? "" : string_in(function->constants[function->constant_count - 1]);
  return last.starts_with(note_mark) ? last.substr(note_mark.size()) : "";
}

}  // namespace moonstate::detail
