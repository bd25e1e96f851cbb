#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <moonstate/detail/lua.hpp>
#include <string_view>

// How Lua 5.4 lays out its objects. Only this folder may include this file, and only once
// `layout_is_known()` has checked it against the Lua that is running.
namespace moonstate::detail::lua54 {

struct TaggedValue {
  std::uint64_t bits;
  std::uint8_t tag;
  /// In a stack, for a slot to be closed: how far below it the previous one is.
  std::uint16_t close_distance;
};

struct Entry {
  std::uint64_t value_bits;
  std::uint8_t value_tag;
  std::uint8_t key_tag;
  int next;
  std::uint64_t key_bits;
};

struct Object {
  Object* next;
  std::uint8_t tag;
  std::uint8_t marks;
};

struct String {
  Object* next;
  std::uint8_t tag, marks, extra, short_size;
  unsigned hash;
  std::size_t long_size;
};

struct Table {
  Object* next;
  std::uint8_t tag, marks, flags, entries_log2;
  unsigned array_limit;
  TaggedValue* array;
  Entry* entries;
  Entry* last_free;
  Table* metatable;
  Object* gray;
};

struct Cell {
  Object* next;
  std::uint8_t tag, marks;
  TaggedValue* value;
  // While it is open; a closed cell holds its value here.
  Cell* next_open;
  Cell** previous_open;
};

struct Userdata {
  Object* next;
  std::uint8_t tag, marks;
  unsigned short user_value_count;
  std::size_t size;
  Table* metatable;
  // Where there are user values, a link for the collector and those values come before its bytes.
};

struct UpvalueInfo {
  String* name;
  std::uint8_t in_stack, index, kind;
};

struct LocalInfo {
  String* name;
  int start, end;
};

struct AbsoluteLine {
  int at, line;
};

struct Function {
  Object* next;
  std::uint8_t tag, marks, parameter_count, is_vararg, register_count;
  int upvalue_count, constant_count, code_size, line_info_size, inner_count, local_count, absolute_line_count;
  int first_line, last_line;
  TaggedValue* constants;
  std::uint32_t* code;
  Function** inner;
  UpvalueInfo* upvalues;
  /// For each instruction, how far its line is from the last one's.
  std::int8_t* line_steps;
  AbsoluteLine* absolute_lines;
  LocalInfo* locals;
  String* source;
};

struct Closure {
  Object* next;
  std::uint8_t tag, marks, cell_count;
  Object* gray;
  Function* function;
  Cell* first_cell;
};

struct NativeClosure {
  Object* next;
  std::uint8_t tag, marks, upvalue_count;
  Object* gray;
  lua_CFunction function;
  TaggedValue first_upvalue;
};

struct Frame {
  TaggedValue* function;
  TaggedValue* top;
  Frame* previous;
  Frame* next;
  union {
    struct {
      const std::uint32_t* next_instruction;
      int trap;
      int vararg_count;
    } lua;
    struct {
      lua_KFunction continuation;
      std::ptrdiff_t outer_handler;
      lua_KContext context;
    } c;
  };
  /// For a protected call, the offset in the stack of the function called. For a function that closes its
  /// locals as it returns, the number of its results.
  int callee_offset;
  short results;
  unsigned short status;
};

enum FrameStatus : unsigned short {
  allowed_hooks = 1 << 0,
  is_c = 1 << 1,
  /// Called from C, so its return leaves the interpreter's loop.
  is_fresh = 1 << 2,
  is_protected = 1 << 4,
  was_tail_called = 1 << 5,
  /// A C function is returning, and closes the slots that it marked.
  is_closing = 1 << 9,
  /// It finds `a <= b` as `not (b < a)`.
  negates_result = 1 << 13,
};

/// Three bits of a protected call's status hold that of the error which it is recovering from.
inline constexpr int recovery_shift = 10;

struct Thread;

struct Global {
  lua_Alloc allocate;
  void* allocator_data;
  std::ptrdiff_t total_bytes, debt;
  std::size_t estimate, last_atomic;
  void* strings;
  int string_count, string_capacity;
  TaggedValue registry, nil;
  unsigned seed;
  std::uint8_t current_white;
  std::uint8_t collector_settings[10];  // NOLINT(*-c-arrays)
  Object* all_objects;
  Object** sweep;
  Object* finalizable;
  Object* gray_lists[5];  // NOLINT(*-c-arrays)
  Object* being_finalized;
  Object* other_lists[8];  // NOLINT(*-c-arrays)
  Thread* with_open_cells;
  lua_CFunction panic;
  Thread* main_thread;
};

struct Thread {
  Object* next;
  std::uint8_t tag, marks, status, allows_hooks;
  unsigned short frame_count;
  TaggedValue* top;
  Global* global;
  Frame* frame;
  TaggedValue* stack_end;
  TaggedValue* stack;
  Cell* open_cells;
  TaggedValue* to_close;
  Object* gray;
  /// Itself while it is not in the global list.
  Thread* next_with_open_cells;
  void* error_jump;
  Frame base_frame;
  lua_Hook hook;
  std::ptrdiff_t handler;
};

inline constexpr std::ptrdiff_t farthest_close = 0xffff;
inline constexpr std::uint8_t black_mark = 1 << 5;
inline constexpr std::uint8_t short_string_tag = LUA_TSTRING;

/// The bits of a table's `flags` that say which metamethods it is known to lack.
inline constexpr std::uint8_t absent_metamethods = 0x3f;
inline constexpr std::uint8_t lacks_mode = 1 << 3;

inline constexpr std::uint8_t limit_is_hint = 1 << 7;
inline constexpr std::uint8_t white_marks = 1 << 3 | 1 << 4;

inline const TaggedValue* user_values_of(const Userdata& header) {
  return reinterpret_cast<const TaggedValue*>(reinterpret_cast<const char*>(&header + 1) + sizeof(void*));
}

inline bool is_nil_tag(std::uint8_t tag) { return (tag & 15) == 0; }

/// Lua lends the limit to a hint for `#`, and then the true size is the next power of two.
inline std::size_t array_size(const Table& table) {
  const bool is_hint = (table.flags & limit_is_hint) != 0 && table.array_limit != 0;
  return is_hint ? std::bit_ceil(table.array_limit) : table.array_limit;
}

/// A limit other than the array's size must lie in the upper half of an array whose size is a power of two.
inline void set_limit(Table& table, std::size_t limit) {
  const bool is_hint = limit != array_size(table);
  table.flags =
      static_cast<std::uint8_t>(is_hint ? table.flags | limit_is_hint : table.flags & ~limit_is_hint);
  table.array_limit = static_cast<unsigned>(limit);
}

inline Thread* thread_of(lua_State* L) { return reinterpret_cast<Thread*>(L); }

template <typename T>
T* object_in(std::uint64_t bits) {
  return reinterpret_cast<T*>(bits);  // NOLINT(performance-no-int-to-ptr)
}

inline TaggedValue* slot_at(lua_State* L, int index) {
  return index > 0 ? thread_of(L)->frame->function + index : thread_of(L)->top + index;
}

inline std::string_view text_of(const String* string) {
  if (string == nullptr) return {};
  return {reinterpret_cast<const char*>(string + 1),
          string->tag == short_string_tag ? string->short_size : string->long_size};
}

}  // namespace moonstate::detail::lua54
