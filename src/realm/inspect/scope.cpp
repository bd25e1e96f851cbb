#include "realm/inspect/scope.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "document/keys.hpp"
#include "syntax/lexer.hpp"
#include "vm/layout/collector_pause.hpp"
#include "vm/layout/inspector.hpp"
#include "vm/layout/object_lists.hpp"
#include "vm/layout/stack.hpp"

namespace moonstate::detail {
namespace {

constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

bool is_path_letter(char letter) {
  return name_letters.find(letter) != std::string_view::npos || letter == '/' || letter == '.' ||
         letter == '-';
}

/// A binding is `{value}`, or `{closure, upvalue}`; or `false` for a global that may be nil. Returns its
/// type.
int push_binding(lua_State* L) {
  lua_pushvalue(L, 2);
  return lua_rawget(L, lua_upvalueindex(1));
}

/// These two have the bindings and the environment as upvalues.
int read_name(lua_State* L) {
  const int type = push_binding(L);
  if (type == LUA_TTABLE) {
    lua_rawgeti(L, 3, 1);
    if (lua_rawgeti(L, 3, 2) == LUA_TNIL ||
        lua_getupvalue(L, 4, static_cast<int>(lua_tointeger(L, 5))) == nullptr)
      lua_settop(L, 4);
    return 1;
  }
  lua_pushvalue(L, 2);
  if (lua_gettable(L, lua_upvalueindex(2)) == LUA_TNIL && type == LUA_TNIL)
    luaL_error(L, "there is no local or global '%s' here", lua_tostring(L, 2));
  return 1;
}

int write_name(lua_State* L) {
  if (push_binding(L) != LUA_TTABLE) {
    lua_settop(L, 3);
    lua_settable(L, lua_upvalueindex(2));
    return 0;
  }
  lua_rawgeti(L, 4, 1);
  if (lua_rawgeti(L, 4, 2) == LUA_TNIL)
    return luaL_error(L, "'%s' cannot be assigned here", lua_tostring(L, 2));
  lua_pushvalue(L, 3);
  lua_setupvalue(L, 5, static_cast<int>(lua_tointeger(L, 6)));
  return 0;
}

/// Ends an expression that has been interrupted, or that has run for too long.
struct Watchdog {
  static constexpr int step = 10'000;
  static inline thread_local Watchdog* present = nullptr;

  static void bark(lua_State* L, lua_Debug* /*event*/) {
    if (present == nullptr) return;
    const bool is_interrupted = present->is_interrupted != nullptr && *present->is_interrupted;
    if (!is_interrupted && --present->steps_left > 0) return;
    // So that no `pcall` can outlast it.
    lua_sethook(L, bark, LUA_MASKCOUNT, 1);
    luaL_error(L, is_interrupted ? "the expression was interrupted" : "the expression does not end");
  }

  const std::atomic<bool>* is_interrupted;
  std::int64_t steps_left = 20'000;
};

/// While it lasts, nothing that a state does reaches the world, or changes what it will draw or in which
/// order.
class Seclusion {
 public:
  Seclusion(Runtime& runtime, Watchdog& watchdog)
      : runtime_(runtime),
        random_(runtime.world.random),
        last_stamp_(runtime.vm.stamps().last()),
        was_muted_(std::exchange(runtime.is_muted, true)),
        was_taping_(std::exchange(runtime.world.is_taping, false)) {
    Watchdog::present = &watchdog;
  }
  Seclusion(const Seclusion&) = delete;
  Seclusion& operator=(const Seclusion&) = delete;
  ~Seclusion() {
    Watchdog::present = nullptr;
    for (const auto& [thread, hook, mask, count] : hooks_) lua_sethook(thread, hook, mask, count);
    runtime_.is_muted = was_muted_;
    runtime_.world.is_taping = was_taping_;
    runtime_.world.random = random_;
    if (!keeps_objects) runtime_.vm.stamps().skip_to(last_stamp_);
  }

  /// The expression may resume any of them. The table at `anchors` keeps them alive. May raise.
  void watch_coroutines(lua_State* L, int anchors) {
    for (lua_State* thread : threads_ = list_threads(L)) {
      if (lua_status(thread) != LUA_YIELD || lua_gethook(thread) == Watchdog::bark) continue;
      push_raw(L, {reinterpret_cast<std::uintptr_t>(thread), Raw::thread});
      lua_rawsetp(L, anchors, thread);
      hooks_.emplace_back(thread, lua_gethook(thread), lua_gethookmask(thread), lua_gethookcount(thread));
      lua_sethook(thread, Watchdog::bark, LUA_MASKCOUNT, Watchdog::step);
    }
  }

  bool keeps_objects = false;

 private:
  Runtime& runtime_;
  Random random_;
  std::uint64_t last_stamp_;
  bool was_muted_;
  bool was_taping_;
  std::vector<lua_State*> threads_;
  std::vector<std::tuple<lua_State*, lua_Hook, int, int>> hooks_;
};

/// Those that are no fields.
std::vector<std::string> names_in(const std::vector<Token>& tokens) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool is_field = i > 0 && (tokens[i - 1].is(".") || tokens[i - 1].is(":"));
    if (tokens[i].kind == Token::Kind::name && !is_field) names.emplace_back(tokens[i].text);
  }
  return names;
}

/// Pushes the `...` of a call on a thread, and returns how many values it has. May raise.
int push_varargs(lua_State* L, lua_State* to, const CallFrame& call) {
  for (int count = 0;; ++count) {
    if (lua_checkstack(call.thread, 1) == 0 || lua_checkstack(to, 1) == 0)
      luaL_error(L, "too many arguments");
    if (lua_getlocal(call.thread, &call.record, -count - 1) == nullptr) return count;
    lua_xmove(call.thread, to, 1);
  }
}

/// Puts a plain name in the place of each `file.lua:name`, and maps the one to the other.
std::string without_file_locals(std::string code, const Program& program,
                                std::map<std::string, std::string>& names) {
  for (std::size_t at = 0; at < code.size(); ++at) {
    const std::size_t length = at == 0 || !is_path_letter(code[at - 1])
                                   ? length_of_file_local(std::string_view(code).substr(at))
                                   : 0;
    if (length == 0 || !program.spelling_if_there(std::string(root::file_of_local(code.substr(at, length)))))
      continue;
    const std::string alias = fmt::format("_local_{}_", names.size());
    names[alias] = code.substr(at, length);
    code.replace(at, length, alias);
  }
  return code;
}

}  // namespace

std::size_t length_of_file_local(std::string_view text) {
  const auto colon = static_cast<std::size_t>(std::ranges::find_if_not(text, is_path_letter) - text.begin());
  if (!text.substr(0, colon).ends_with(".lua") || !text.substr(colon).starts_with(':')) return 0;
  return std::min(text.find_first_not_of(name_letters, colon + 1), text.size());
}

Scope::Scope(std::vector<Realm*> stack, std::optional<CallFrame> its_call,
             const std::atomic<bool>* is_interrupted)
    : call(its_call), stack_(std::move(stack)), is_interrupted_(is_interrupted) {
  choose_realm("");
}

Realm& Scope::realm() const {
  if (realm_ == nullptr) fail("the game has no state now");
  return *realm_;
}

void Scope::choose_realm(std::string_view text) {
  const auto is_named = [&](const Realm* state) {
    return text.starts_with(state->runtime->name + ".") || text.starts_with(state->runtime->name + "[");
  };
  const auto named = length_of_file_local(text) != 0 ? stack_.rend()
                                                     : std::find_if(stack_.rbegin(), stack_.rend(), is_named);
  Realm* own = call             ? static_cast<Realm*>(Runtime::of(call->thread).realm)
               : stack_.empty() ? nullptr
                                : stack_.back();
  realm_ = named != stack_.rend() ? *named : own;
  is_by_state_ = realm_ != own;
}

Scope::Binding Scope::find(const std::string& name) {
  Binding binding;
  if (!call || is_by_state_) return find_file_local(name);
  protect(realm().L(), [&](lua_State* L) {
    lua_Debug record = call->record;
    lua_checkstack(call->thread, 1);
    for (int number = 1; const char* local = lua_getlocal(call->thread, &record, number);
         ++number, lua_pop(call->thread, 1)) {
      if (name == local) binding.local = number;
    }
    lua_getinfo(L, "f", &record);
    for (int number = 1; const char* upvalue = binding.local == 0 ? lua_getupvalue(L, 1, number) : nullptr;
         ++number, lua_settop(L, 1)) {
      if (name == upvalue) binding = {0, argument_at(L, 1), number};
    }
  });
  return binding.local != 0 || binding.upvalue != 0 ? binding : find_file_local(name);
}

Scope::Binding Scope::find_file_local(const std::string& name) {
  const bool has_file = root::is_local(name);
  const std::string_view own_name = has_file ? root::name_of_local(name) : std::string_view(name);
  const auto has_it = [&](const auto& file) {
    return std::ranges::any_of(file.second->functions, [&](const FunctionCode& code) {
      return std::ranges::any_of(code.facts.upvalues, [&](const UpvalueFacts& each) {
        return each.file_level && each.name == own_name;
      });
    });
  };
  const CollectorPause pause(realm().L());
  const Inspector inspector(realm().L());
  protect(realm().L(), [&](lua_State* L) { realm().learn_code(L, inspector); });
  // Only a capture finds the cell, and most names are not worth one.
  std::map<std::string, Binding> found;
  if (realm().runtime->vm.is_adopted() || std::ranges::any_of(realm().catalog.files(), has_it)) {
    Graph graph;
    const StateCapture captured = realm().capture(graph);
    for (const auto& [label, cell] : find_file_locals(graph, captured.origins)) {
      const Origin& origin = captured.origins.object(cell.node());
      if (has_file ? label == name : root::name_of_local(label) == name)
        found[label] = {0, origin.raw(), origin.upvalue};
    }
  }
  if (found.empty() && has_file) fail("no function of the game holds a local {}", name);
  if (found.empty()) return {};
  const auto own = std::ranges::find_if(found, [&](const auto& entry) {
    return call && std::string_view(call->record.source).ends_with(root::file_of_local(entry.first));
  });
  if (own != found.end()) return own->second;
  // Many files have the same module under one name.
  const auto value_of = [&](const Binding& binding) {
    return inspector.value_in(inspector.cell_of(binding.closure, binding.upvalue));
  };
  const Raw first = value_of(found.begin()->second);
  std::vector<std::string> labels;
  labels.reserve(found.size());
  for (const auto& entry : found) labels.push_back(entry.first);
  if (found.size() > 1 && !std::ranges::all_of(found, [&](const auto& entry) {
        return first.type == Raw::table && value_of(entry.second).bits == first.bits;
      }))
    fail("'{}' could be any of {}", name, fmt::join(labels, ", "));
  return found.begin()->second;
}

std::optional<std::string> Scope::first_name_of_call(const std::string& code) {
  choose_realm(code);
  if (!call) return std::nullopt;
  const auto cell_of = [](const Binding& binding) {
    return binding.upvalue == 0 ? nullptr : HeapView().cell_of(binding.closure, binding.upvalue);
  };
  for (const std::string& name : names_in(tokenize(code))) {
    const Binding own = find(name);
    if (own.local != 0 || cell_of(own) != cell_of(find_file_local(name))) return name;
  }
  return std::nullopt;
}

void Scope::push_environment(lua_State* L) const {
  const int top = lua_gettop(L);
  lua_Debug record = call ? call->record : lua_Debug();
  if (call && !is_by_state_) lua_getinfo(L, "f", &record);
  for (int number = 1; const char* name = lua_gettop(L) > top ? lua_getupvalue(L, top + 1, number) : nullptr;
       ++number, lua_pop(L, 1)) {
    if (std::string_view(name) == "_ENV" && lua_istable(L, -1)) return lua_replace(L, top + 1);
  }
  lua_settop(L, top);
  push_registry(L, Registry::module_env);
}

void Scope::push_holder_of_global(lua_State* L, std::string_view name) const {
  push_environment(L);
  const bool is_own = raw_field(L, -1, name) != LUA_TNIL;
  lua_pop(L, is_own ? 1 : 2);
  if (!is_own) push_registry(L, Registry::globals);
}

void Scope::bind(const std::string& name, const std::string& alias, ScratchTable& bindings) {
  const Binding binding = find(name);
  const Program& program = *realm().runtime->program;
  const auto assigns = [&](const std::string& path) {
    return program.file(path) && program.file(path)->assigned_globals(true).contains(name);
  };
  bool is_missing = false;
  protect(realm().L(), [&](lua_State* L) {
    bindings.push(L);
    lua_createtable(L, 2, 0);
    if (binding.upvalue != 0) {
      lua_pushinteger(L, binding.upvalue);
      lua_rawseti(L, 2, 2);
      push_raw(L, binding.closure);
    } else if (binding.local != 0) {
      lua_getlocal(call->thread, &call->record, binding.local);
      lua_xmove(call->thread, L, 1);
    } else {
      push_holder_of_global(L, name);
      is_missing = raw_field(L, -1, name) == LUA_TNIL &&
                   raw_field(L, push_registry(L, Registry::base), name) == LUA_TNIL;
      // Paths start with the state's name, so that names its globals too, as `game` names the module.
      if (!is_missing || (name != "game" && name != realm().runtime->name)) return;
      is_missing = false;
      name == "game" ? void(raw_field(L, push_registry(L, Registry::loaded), "@moonstate/game"))
                     : void(push_registry(L, Registry::module_env));
    }
    lua_rawseti(L, 2, 1);
    lua_settop(L, 2);
    set_raw_field(L, 1, alias);
  });
  if (!is_missing || std::ranges::none_of(program.paths(), assigns)) return;
  protect(realm().L(), [&](lua_State* L) {
    bindings.push(L);
    lua_pushboolean(L, 0);
    set_raw_field(L, 1, alias);
  });
}

int Scope::run(const std::string& typed, std::string_view start) {
  choose_realm(typed);
  Runtime& runtime = *realm().runtime;
  ScratchTable bindings(runtime.L());
  Watchdog watchdog{is_interrupted_};
  Seclusion seclusion(runtime, watchdog);
  seclusion.keeps_objects = start.empty();
  const HeapHeadroom headroom(runtime.vm.heap());

  std::map<std::string, std::string> names;
  const std::string code = std::string(start) + without_file_locals(typed, *runtime.program, names);
  const std::vector<Token> tokens = tokenize(code);
  const bool has_calls = std::ranges::any_of(tokens, [](const Token& token) { return token.is("("); });
  for (const std::string& name : names_in(tokens)) names.try_emplace(name, name);
  {
    const CollectorPause pause(runtime.L());
    for (const auto& [alias, name] : names) bind(name, alias, bindings);
    protect(runtime.L(), [&](lua_State* L) {
      bindings.push(L);
      if (has_calls) seclusion.watch_coroutines(L, 1);
    });
  }

  int results = 0;
  // On a thread of its own, since Lua calls no hook inside a hook.
  const auto work = [&](lua_State* L) {
    lua_State* thread = lua_newthread(L);
    if (luaL_loadbufferx(L, code.data(), code.size(), "=input", "t") != LUA_OK) lua_error(L);
    lua_newtable(L);
    lua_newtable(L);
    for (const auto& [event, function] : {std::pair("__index", &read_name), {"__newindex", &write_name}}) {
      bindings.push(L);
      push_environment(L);
      lua_pushcclosure(L, function, 2);
      lua_setfield(L, -2, event);
    }
    lua_setmetatable(L, -2);
    lua_setupvalue(L, 2, 1);
    lua_xmove(L, thread, 1);
    const int varargs = call && !is_by_state_ ? push_varargs(L, thread, *call) : 0;
    lua_sethook(thread, Watchdog::bark, LUA_MASKCOUNT, Watchdog::step);
    const int status = lua_resume(thread, L, varargs, &results);
    if (status == LUA_YIELD) luaL_error(L, "an expression cannot wait");
    if (status == LUA_OK) return;
    lua_xmove(thread, L, 1);
    error_to_text(L);
    lua_error(L);
  };
  protect(
      runtime.L(),
      [&](lua_State* L) {
        work(L);
        lua_settop(L, 1);
      },
      0, 1);
  lua_State* main = runtime.L();
  const bool has_room = lua_checkstack(main, results + LUA_MINSTACK) != 0;
  if (has_room) lua_xmove(lua_tothread(main, -1), main, results);
  lua_remove(main, has_room ? -results - 1 : -1);
  if (!has_room) fail("it has too many values");
  return results;
}

int Scope::evaluate(const std::string& expression) { return run(expression, "return "); }

bool Scope::is_true(const std::string& expression) {
  const int count = evaluate(expression);
  const bool is_so = count != 0 && lua_toboolean(realm().L(), -count) != 0;
  lua_pop(realm().L(), count);
  return is_so;
}

void Scope::assign(const std::string& statement) {
  const int count = run(statement, "");
  lua_pop(realm().L(), count);
}

}  // namespace moonstate::detail
