#pragma once

#include <moonstate/detail/lua.hpp>
#include <set>
#include <string_view>

#include "vm/raw.hpp"

// Knowing compiled code again. All of it needs the layout.

namespace moonstate::detail {

int first_line_of(const Prototype* function);
bool is_stripped(const Prototype* function);
std::string_view chunk_name_of(const Prototype* function);
/// That of the Lua function whose line a hook has been called for.
std::string_view chunk_name_at(const lua_Debug& record);
/// The lines at which a hook may be called, in a chunk and its functions.
std::set<int> lines_with_code(const Prototype* chunk);
bool has_inner_functions(const Prototype* function);
/// Whether two functions, and those inside them, were compiled from the same text.
bool has_same_code(const Prototype* a, const Prototype* b);

/// Pops a string, and has each function of the chunk that is then on top keep it, as a constant that no
/// instruction uses. So the string lasts just as long as any of that code. The collector must have been
/// stopped since before the chunk was compiled. Returns false if memory runs out.
bool attach_note(lua_State* L);
/// Such a string starts with this, by which it is told from the function's own constants.
inline constexpr std::string_view note_mark("\0moonstate\0", 11);
/// Without the mark; empty if the function has none.
std::string_view note_of(const Prototype* function);

}  // namespace moonstate::detail
