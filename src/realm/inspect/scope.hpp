#pragma once

#include <algorithm>
#include <atomic>

#include "realm/inspect/describe.hpp"

namespace moonstate::detail {

/// Runs what someone has typed at a debugger. A name is a local or an upvalue of the chosen call, then a
/// file-level local, as `gold` or `lib/shop.lua:gold`, and then a global. One that is nowhere is an error.
/// Nothing that it runs prints, draws the game's random numbers or starts a task; the caller takes back what
/// else it changes.
class Scope {
 public:
  /// What a name stands for. With none of these, it is a global.
  struct Binding {
    /// Its number among the locals of the call.
    int local = 0;
    /// A closure that has it as that upvalue.
    Raw closure = {};
    int upvalue = 0;
  };

  /// `stack` has the states that a path may start with, the bottom one first.
  explicit Scope(std::vector<Realm*> stack, std::optional<CallFrame> call = std::nullopt,
                 const std::atomic<bool>* is_interrupted = nullptr);

  /// Leaves the values on the main thread of `realm()`, and returns how many. Throws Error.
  int evaluate(const std::string& expression);
  bool is_true(const std::string& expression);
  void assign(const std::string& statement);

  /// The state of the last expression: the one whose name it starts with, or else that of the call or the top
  /// one.
  Realm& realm() const;
  bool is_state(std::string_view name) const {
    return std::ranges::any_of(stack_, [&](const Realm* state) { return state->runtime->name == name; });
  }
  /// Use the result before anything else runs.
  Binding find(const std::string& name);
  /// The first name in some code that would stand for something else without the call.
  std::optional<std::string> first_name_of_call(const std::string& code);
  /// Pushes the table that has a global of that name, or would. May raise.
  void push_holder_of_global(lua_State* L, std::string_view name) const;

  const std::optional<CallFrame> call;

 private:
  int run(const std::string& code, std::string_view start);
  void choose_realm(std::string_view text);
  Binding find_file_local(const std::string& name);
  void bind(const std::string& name, const std::string& alias, ScratchTable& bindings);
  void push_environment(lua_State* L) const;

  std::vector<Realm*> stack_;
  const std::atomic<bool>* is_interrupted_;
  Realm* realm_ = nullptr;
  bool is_by_state_ = false;
};

/// The length of the `file.lua:name` with which a text starts; 0 if it does not.
std::size_t length_of_file_local(std::string_view text);

}  // namespace moonstate::detail
