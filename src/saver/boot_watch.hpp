#pragma once

#include "script/runtime.hpp"

namespace moonstate::detail {

/// Sees what a boot does that the host runs itself: which chunks it calls, and what it draws from Lua's own
/// generator. From then on it also sees each `require`. It replaces no value that a script could hold.
class BootWatch {
 public:
  explicit BootWatch(Runtime& runtime);

  /// Before the first draw. `first` is the generator that it is to draw from.
  void replay(const Random& first, std::vector<std::int64_t> seeds);
  void end_boot();

  /// Lua's own. A state without it has a fixed one.
  Random generator() const;
  void set_generator(const Random& random);

  /// The Source's file for a chunk's name; empty if there is none. Never raises.
  const std::string& file_of_chunk(std::string_view name);

  /// For when the Source has gained its file.
  void forget_chunk(std::string_view name) { files_of_chunks_.erase(std::string(name)); }
  const void* generator_bytes() const { return generator_; }

  /// The generator before boot's first draw, if there was one.
  std::optional<Random> first_draw;
  bool is_replaying = false;

 private:
  static BootWatch* find(lua_State* L);
  static void on_call(lua_State* L, lua_Debug* event);
  static int watched_random(lua_State* L);
  static int watched_randomseed(lua_State* L);
  static int watched_require(lua_State* L);
  void note_chunk(lua_State* L, lua_Debug& frame);
  bool push_file_of_module(lua_State* L, int found_as);
  void redirect_generator(lua_State* L, lua_CFunction random, lua_CFunction randomseed);

  Runtime& runtime_;
  /// Inside the userdata that Lua keeps it in.
  void* generator_ = nullptr;
  Random replayed_;
  std::map<std::string, std::string, std::less<>> files_of_chunks_;
};

}  // namespace moonstate::detail
