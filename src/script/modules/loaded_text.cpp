#include "script/modules/loaded_text.hpp"

#include "base/hash.hpp"
#include "graph/function_name.hpp"
#include "vm/layout/collector_pause.hpp"
#include "vm/layout/prototypes.hpp"
#include "vm/protect.hpp"

namespace moonstate::detail {

std::string LoadedText::id() const {
  return std::string(loaded_text_prefix) + hex_word(Hash().add(name ? "+" + *name : "").add(text).value());
}

// A function's note is a plus and the name, if there is one; a zero byte; and the text.

std::optional<LoadedText> LoadedText::of(const Prototype* function) {
  const std::string_view note = note_of(function);
  const std::size_t end = note.find('\0');
  if (end == std::string_view::npos) return std::nullopt;
  return LoadedText{end == 0 ? std::nullopt : std::optional(std::string(note.substr(1, end - 1))),
                    std::string(note.substr(end + 1))};
}

int load_with_text(lua_State* L, std::string_view text, const char* name) {
  push_text(L, text);
  const int chunk = lua_gettop(L);
  push_text(L, note_mark);
  lua_pushfstring(L, name == nullptr ? "" : "+%s", name);
  push_text(L, {"\0", 1});
  lua_pushvalue(L, chunk);
  lua_concat(L, 4);
  int status = LUA_OK;
  bool has_note = true;
  {
    // Nothing in here raises.
    const CollectorPause pause(L);
    status =
        luaL_loadbufferx(L, text.data(), text.size(), name == nullptr ? lua_tostring(L, chunk) : name, "t");
    lua_replace(L, chunk);
    if (status == LUA_OK) has_note = attach_note(L);
  }
  lua_settop(L, chunk);
  return has_note ? status : luaL_error(L, "not enough memory");
}

}  // namespace moonstate::detail
