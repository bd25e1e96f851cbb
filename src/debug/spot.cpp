#include "debug/spot.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "debug/tracer.hpp"
#include "graph/path.hpp"
#include "script/library/environment.hpp"
#include "syntax/lexer.hpp"
#include "vm/layout/inspector.hpp"
#include "vm/layout/object_lists.hpp"
#include "vm/layout/stack.hpp"

namespace moonstate::detail {
namespace {

/// A path's first name, and for each step the text before it and an expression for its key.
struct TypedPath {
  std::string name;
  std::vector<std::pair<std::string, std::string>> steps;
};

TypedPath split_path(const std::string& path) {
  const std::size_t start = length_of_file_local(path);
  const std::vector<Token> tokens = tokenize(std::string_view(path).substr(start));
  const auto offset = [&](std::size_t token) {
    return static_cast<std::size_t>(tokens[token].text.data() - path.data());
  };
  const auto refuse = [&] {
    fail("'{}' is no path to a variable or a field, such as hero.bag[2].name", path);
  };
  if (start == 0 && tokens[0].kind != Token::Kind::name) refuse();
  TypedPath typed{start != 0 ? path.substr(0, start) : std::string(tokens[0].text), {}};
  for (std::size_t at = start != 0 ? 0 : 1; tokens[at].kind != Token::Kind::end; ++at) {
    const std::size_t first = at;
    if (tokens[at].is(".") && tokens[at + 1].kind == Token::Kind::name) {
      typed.steps.emplace_back(path.substr(0, offset(first)), spell_string(tokens[++at].text));
      continue;
    }
    if (!tokens[at].is("[")) refuse();
    for (int open = 1; open != 0; open += tokens[at].is("[") ? 1 : tokens[at].is("]") ? -1 : 0) {
      if (tokens[++at].kind == Token::Kind::end) refuse();
    }
    typed.steps.emplace_back(path.substr(0, offset(first)),
                             path.substr(offset(first) + 1, offset(at) - offset(first) - 1));
  }
  return typed;
}

std::uint64_t stamp_of_value(Raw value) {
  const void* block = HeapView().block(value);
  return block == nullptr ? value.bits : Heap::stamp_of(block);
}

/// Pops a value, and says whether it was another.
bool take_sample(lua_State* L, Sample& sample) {
  Raw value = argument_at(L, -1);
  const std::string_view text = text_at(L, -1);
  const bool has_bits = !value.is_string() && value.type != Raw::nil && !lua_isboolean(L, -1);
  value.bits = !has_bits ? 0 : value.is_collectable() ? stamp_of_value(value) : value.bits;
  const bool is_same =
      sample.is_known && sample.type == value.type && sample.bits == value.bits && sample.text == text;
  if (!is_same) sample = {true, value.type, value.bits, std::string(text)};
  lua_pop(L, 1);
  return !is_same;
}

}  // namespace

ObjectId ObjectId::of_thread(lua_State* thread) {
  const Runtime& runtime = Runtime::of(thread);
  return {runtime.serial, thread == runtime.L()
                              ? 0
                              : stamp_of_value({reinterpret_cast<std::uintptr_t>(thread), Raw::thread})};
}

std::string Sample::words() const {
  switch (type) {
    case Raw::nil: return "nil";
    case Raw::truth: return "true";
    case Raw::falsehood: return "false";
    case Raw::integer: return std::to_string(static_cast<std::int64_t>(bits));
    case Raw::number: return spell_number(std::bit_cast<double>(bits));
    case Raw::short_string:
    case Raw::long_string: return spell_string(text);
    case Raw::table: return "{...}";
    case Raw::thread: return "<coroutine>";
    default: return (type & 15) == LUA_TFUNCTION ? "<function>" : "<object>";
  }
}

void Spot::add_key(lua_State* L, int index) {
  const Raw key = argument_at(L, index);
  if (key.is_collectable() && !key.is_string()) fail("a field whose key is an object cannot be followed");
  keys_.push_back(key.is_string() ? Key(std::string(text_at(L, index))) : Key(key));
}

Spot Spot::of_field(Realm& state) {
  Spot spot;
  protect(
      state.L(),
      [&](lua_State* L) {
        if (!lua_istable(L, 1)) fail("what holds it is a {}, and no table", luaL_typename(L, 1));
        spot.add_key(L, 2);
        // An environment keeps only its script's functions.
        lua_pushvalue(L, 2);
        const bool is_global = is_environment(L, 1) && lua_rawget(L, 1) == LUA_TNIL;
        spot.object_ = {state.runtime->serial,
                        stamp_of_value(argument_at(L, is_global ? push_registry(L, Registry::globals) : 1))};
      },
      2);
  return spot;
}

void Spot::start_at_name(Scope& scope, const std::string& name) {
  const Scope::Binding binding = scope.find(name);
  Realm& state = scope.realm();
  if (binding.upvalue != 0) {
    root_ = Root::cell;
    object_ = {state.runtime->serial, Heap::stamp_of(HeapView().cell_of(binding.closure, binding.upvalue))};
  } else if (binding.local != 0) {
    const CallFrame& call = scope.call.value();
    root_ = Root::local;
    object_ = ObjectId::of_thread(call.thread);
    name_ = name;
    number_ = binding.local;
    int level = 0;
    for (lua_Debug frame; lua_getstack(call.thread, level, &frame) != 0 && frame.i_ci != call.record.i_ci;)
      ++level;
    depth_ = TraceEvent{TraceEvent::Kind::line, 0, call.thread}.depth() - level;
  } else {
    protect(state.L(), [&](lua_State* L) {
      scope.push_holder_of_global(L, name);
      object_ = {state.runtime->serial, stamp_of_value(argument_at(L, 1))};
      if (lua_rawequal(L, 1, push_registry(L, Registry::globals)) != 0) root_ = Root::globals;
      if (name != state.runtime->name || raw_field(L, 1, name) != LUA_TNIL) keys_.emplace_back(name);
    });
    state_ = state.runtime->name;
  }
}

Spot Spot::of_path(Scope& scope, const std::string& path, bool follows_path) {
  const TypedPath typed = split_path(path);
  // It chooses the state, and fails for a name that is nowhere.
  const bool is_of_state = scope.is_state(typed.name) && !typed.steps.empty();
  scope.is_true(!follows_path ? path : is_of_state ? typed.name + "._G" : typed.name);
  const bool is_shared =
      typed.name == "game" && !typed.steps.empty() && typed.steps[0].second == "\"shared\"";
  Spot spot;
  if (!follows_path && !typed.steps.empty()) {
    const std::string holder =
        is_of_state && typed.steps.size() == 1 ? typed.name + "._G" : typed.steps.back().first;
    scope.evaluate(holder + ", (" + typed.steps.back().second + ")");
    return of_field(scope.realm());
  }
  if (is_shared) spot.root_ = Root::shared;
  if (!is_shared) spot.start_at_name(scope, typed.name);
  if (!follows_path && spot.root_ == Root::globals) spot.root_ = Root::table;
  for (const auto& step : std::span(typed.steps).subspan(is_shared ? 1 : 0)) {
    Scope keys = scope;
    keys.evaluate("(" + step.second + ")");
    protect(
        keys.realm().L(), [&](lua_State* L) { spot.add_key(L, 1); }, 1);
  }
  return spot;
}

Realm* Spot::realm_in(std::span<Realm* const> stack) const {
  const auto found = std::find_if(stack.rbegin(), stack.rend(), [&](const Realm* state) {
    return root_ == Root::shared || (root_ == Root::globals ? state->runtime->name == state_
                                                            : state->runtime->serial == object_.runtime);
  });
  return found == stack.rend() ? nullptr : *found;
}

bool Spot::push_local(lua_State* L) const {
  auto* thread = static_cast<lua_State*>(const_cast<void*>(address_));
  const int level = TraceEvent{TraceEvent::Kind::line, 0, thread}.depth() - depth_;
  lua_Debug frame;
  if (level < 0 || lua_getstack(thread, level, &frame) == 0 || lua_checkstack(thread, 1) == 0) return false;
  const char* name = lua_getlocal(thread, &frame, number_);
  if (name == nullptr) return false;
  lua_xmove(thread, L, 1);
  if (name != name_) lua_pop(L, 1);
  return name == name_;
}

bool Spot::push_root(lua_State* L) {
  if (root_ == Root::globals || root_ == Root::shared)
    return push_registry(L, root_ == Root::globals ? Registry::globals : Registry::shared) != 0;
  Runtime& runtime = Runtime::of(L);
  if (!has_sought_ && runtime.vm.stamps().last() >= object_.stamp) {
    has_sought_ = true;
    address_ = object_.stamp == 0 ? runtime.L() : find_stamped(L, object_.stamp);
    if (address_ != nullptr && is_anchored && root_ != Root::cell) {
      push_raw(L,
               {reinterpret_cast<std::uintptr_t>(address_), root_ == Root::table ? Raw::table : Raw::thread});
      lua_rawsetp(L, LUA_REGISTRYINDEX, this);
    }
  }
  // Nothing can anchor a cell, but a block that has been freed stays in its heap, and a new object has a new
  // stamp.
  if (address_ == nullptr || (root_ == Root::cell && Heap::stamp_of(address_) != object_.stamp)) return false;
  if (root_ == Root::local) return push_local(L);
  push_raw(L, root_ == Root::cell ? HeapView().value_in(address_)
                                  : Raw{reinterpret_cast<std::uintptr_t>(address_), Raw::table});
  return true;
}

bool Spot::read(std::span<Realm* const> stack, lua_State* L, Sample& sample) {
  Realm* state = realm_in(stack);
  if (state == nullptr) return std::exchange(sample, {}).is_known;
  bool has_changed = false;
  const auto work = [&](lua_State* inner) {
    if (!push_root(inner)) return void(has_changed = std::exchange(sample, {}).is_known);
    for (const Key& key : keys_) {
      const auto* text = std::get_if<std::string>(&key);
      text != nullptr ? push_text(inner, *text) : push_raw(inner, std::get<Raw>(key));
      if (lua_istable(inner, -2)) {
        lua_rawget(inner, -2);
      } else {
        lua_pop(inner, 1);
        lua_pushnil(inner);
      }
      lua_remove(inner, -2);
    }
    has_changed = take_sample(inner, sample);
  };
  // A call of a C function would be one more on a thread whose depth counts.
  const HeapHeadroom headroom(state->runtime->vm.heap());
  lua_State* own =
      L != nullptr && lua_status(L) == LUA_OK && &Runtime::of(L) == state->runtime.get() ? L : state->L();
  if (lua_checkstack(own, 4) != 0) work(own);
  return has_changed;
}

}  // namespace moonstate::detail
