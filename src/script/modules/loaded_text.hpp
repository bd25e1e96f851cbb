#pragma once

#include <map>
#include <moonstate/detail/lua.hpp>
#include <optional>
#include <string>

#include "vm/raw.hpp"

namespace moonstate::detail {

/// What `load` was given during play, in a game that saves such code.
struct LoadedText {
  /// Without one, the text is the chunk's name too.
  std::optional<std::string> name;
  std::string text;

  /// What stands for its file in a `$fn`.
  std::string id() const;
  /// That of a function which `load_with_text` compiled; otherwise nothing.
  static std::optional<LoadedText> of(const Prototype* function);
};

/// By their ids.
using LoadedTexts = std::map<std::string, LoadedText, std::less<>>;

/// `luaL_loadbufferx` for text alone, after which each function of the chunk knows what it was made of.
/// `name` may be null. May raise.
int load_with_text(lua_State* L, std::string_view text, const char* name);

}  // namespace moonstate::detail
