#include "script/bindings/bound_calls.hpp"

#include "base/fail.hpp"
#include "script/bindings/host_values.hpp"
#include "script/bindings/linking.hpp"
#include "script/runtime.hpp"
#include "vm/layout/stack.hpp"

namespace moonstate::detail {
namespace {

bool fits_slowly(lua_State* L, const Parameter& parameter, Argument& argument) {
  using enum Parameter::Kind;
  const int type = lua_type(L, argument.index);
  argument.is_nil = type <= LUA_TNIL;
  argument.object = nullptr;
  if (argument.is_nil && (parameter.is_optional || parameter.kind == pointer)) return true;
  switch (parameter.kind) {
    case boolean: argument.integer = lua_toboolean(L, argument.index); return type == LUA_TBOOLEAN;
    case number: argument.number = lua_tonumber(L, argument.index); return type == LUA_TNUMBER;
    case integer: {
      int is_whole = 0;
      argument.integer = lua_tointegerx(L, argument.index, &is_whole);
      return type == LUA_TNUMBER && is_whole != 0 && argument.integer >= parameter.least &&
             argument.integer <= parameter.most;
    }
    case string: return type == LUA_TSTRING;
    case handle: return !argument.is_nil;
    case data: return parameter.type == typeid(nlohmann::json) || type == LUA_TTABLE;
    case list:
    case map: return type == LUA_TTABLE;
    case any: return true;
    default: break;
  }
  const Runtime& runtime = Runtime::of(L);
  const HostObjects::Entry* entry = runtime.objects.at(L, argument.index);
  if (entry == nullptr) return false;
  argument.object = cast_object(runtime.world.options().bindings, *entry->type, entry->pointer.get(),
                                parameter.kind == pointer ? parameter.inner[0].type : parameter.type);
  return argument.object != nullptr;
}

/// The commonest arguments, straight from the stack. False leaves the question open.
bool fits_quickly(const Runtime& runtime, Raw value, const Parameter& parameter, Argument& argument) {
  using enum Parameter::Kind;
  argument.is_nil = false;
  argument.integer = static_cast<std::int64_t>(value.bits);
  switch (value.type) {
    case Raw::number: return parameter.kind == number;
    case Raw::short_string: return parameter.kind == string;
    case Raw::integer:
      if (parameter.kind == number) argument.number = static_cast<double>(argument.integer);
      return parameter.kind == number || (parameter.kind == integer && argument.integer >= parameter.least &&
                                          argument.integer <= parameter.most);
    case Raw::userdata: {
      const HostObjects::Entry* entry = runtime.objects.in(bytes_without_user_values(value));
      if (entry != nullptr) argument.object = entry->pointer.get();
      return entry != nullptr && parameter.kind == object && entry->type == parameter.bound;
    }
    default: return false;
  }
}

/// Returns how many of the first arguments fit.
std::size_t read_arguments(lua_State* L, const Overload& overload, Argument* arguments) {
  int index = 0;
  for (const Parameter& parameter : overload.parameters) {
    Argument& argument = arguments[index++];
    argument.index = index;
    argument.position = static_cast<std::uint8_t>(index);
    if (!fits_slowly(L, parameter, argument)) return static_cast<std::size_t>(index - 1);
  }
  return overload.parameters.size();
}

/// Null if none fits. One that takes every argument is preferred to one that ignores some.
const Overload* choose_among(lua_State* L, const Overloads& overloads, Argument* arguments) {
  const Overload* chosen = nullptr;
  for (const Overload& overload : overloads) {
    if (read_arguments(L, overload, arguments) != overload.parameters.size()) continue;
    if (std::ssize(overload.parameters) >= lua_gettop(L)) return &overload;
    if (chosen == nullptr) chosen = &overload;
  }
  if (chosen != nullptr) read_arguments(L, *chosen, arguments);
  return chosen;
}

/// Most calls are to a function's only overload, with just the types that it takes.
const Overload* choose_overload(lua_State* L, const Runtime& runtime, const Overloads& overloads,
                                Argument* arguments) {
  if (overloads.size() != 1 || !runtime.knows_layout) return choose_among(L, overloads, arguments);
  int index = 0;
  for (const Parameter& parameter : overloads[0].parameters) {
    Argument& argument = arguments[index++];
    if (!fits_quickly(runtime, argument_at(L, index), parameter, argument))
      return choose_among(L, overloads, arguments);
    argument.index = index;
  }
  return overloads.data();
}

std::string expected_words(lua_State* L, int index, const Parameter& parameter) {
  const std::string type = type_name(Runtime::of(L).world.options().bindings, parameter);
  const bool is_out_of_range = parameter.kind == Parameter::Kind::integer && lua_isinteger(L, index) != 0;
  return is_out_of_range ? fmt::format("{} from {} to {}", type, parameter.least, parameter.most) : type;
}

std::string given_words(lua_State* L, int index) {
  const HostObjects::Entry* entry = Runtime::of(L).objects.at(L, index);
  return entry != nullptr ? entry->type->second.name : luaL_typename(L, index);
}

[[noreturn]] void fail_for_arguments(lua_State* L, const Functions::value_type& function,
                                     Argument* arguments) {
  const auto fitting = [&](const Overload& overload) { return read_arguments(L, overload, arguments); };
  std::size_t at = 0;
  for (const Overload& overload : function.second) at = std::max(at, fitting(overload));
  const int index = static_cast<int>(at) + 1;
  std::string expected;
  for (const Overload& overload : function.second) {
    if (fitting(overload) != at) continue;
    const std::string type = expected_words(L, index, overload.parameters[at]);
    if (expected.find(type) == std::string::npos) expected += (expected.empty() ? "" : " or ") + type;
  }
  fail("bad argument #{} to '{}' ({} expected, got {})", index, function.first, expected,
       given_words(L, index));
}

void make_stack_room(lua_State* L, std::size_t slots) {
  if (lua_checkstack(L, static_cast<int>(slots) + LUA_MINSTACK) == 0) fail("not enough memory");
}

}  // namespace

int call_overloads(lua_State* L, const Functions::value_type& function, Misfit misfit) {
  Runtime& runtime = Runtime::of(L);
  std::array<Argument, most_parameters> arguments;  // NOLINT(*-member-init): only what is filled is read
  std::array<char, 256> text;                       // NOLINT(*-member-init): the same
  Call call{L, function.first, arguments.data(), 0, text};
  guarded(L, [&] {
    try {
      const Overload* overload = choose_overload(L, runtime, function.second, arguments.data());
      if (overload == nullptr && misfit == Misfit::raise) fail_for_arguments(L, function, arguments.data());
      if (overload == nullptr) return misfit == Misfit::give_false ? call.push_boolean(false) : void();
      if (overload->results.size() > 1) make_stack_room(L, overload->results.size());
      overload->invoke(*overload, call);
    } catch (const std::exception&) {
      throw;
    } catch (...) {
      // No Lua error can start in there, so this is the host's own.
      fail("'{}' threw an exception that is no std::exception", function.first);
    }
  });
  if (call.pending == Call::Pending::text) lua_pushlstring(L, text.data(), call.pending_text.size());
  if (call.pending == Call::Pending::object) runtime.objects.push_pending(L);
  return call.result_count;
}

void Call::refuse(const Argument& argument, const Error& cause) const {
  fail("bad argument #{} to '{}' ({})", argument.position, name, cause.what());
}

std::string_view Call::text(int index) const {
  std::size_t size = 0;
  const char* start = lua_tolstring(L, index, &size);
  return {start, size};
}

nlohmann::json Call::data(int index) const {
  return lua_isnoneornil(L, index) ? nlohmann::json() : data_at(L, index);
}
Handle Call::handle(int index) const { return handle_at(L, index); }
Value Call::value(int index) const { return value_at(L, index); }

void Call::for_each_item(const Argument& argument, const Parameter& container,
                         const std::function<void(std::string_view, const Argument&)>& visit) const {
  make_stack_room(L, 2);
  const int top = lua_gettop(L);
  const auto take = [&](std::string_view key) {
    Argument item{{}, lua_gettop(L), argument.position, false};
    if (!fits_slowly(L, container.inner[0], item))
      refuse(item, Error(fmt::format("{} expected in it, got {}", expected_words(L, -1, container.inner[0]),
                                     given_words(L, -1))));
    visit(key, item);
  };
  if (container.kind == Parameter::Kind::map) {
    return for_each_entry(L, argument.index, [&] {
      if (lua_type(L, -2) != LUA_TSTRING) refuse(argument, Error("a table with string keys expected"));
      take(text_at(L, -2));
    });
  }
  const lua_Integer length = sequence_length(L, argument.index);
  if (length < 0) refuse(argument, Error("a list expected"));
  for (lua_Integer position = 1; position <= length; ++position, lua_settop(L, top)) {
    lua_rawgeti(L, argument.index, position);
    take("");
  }
}

void Call::push_nil() {
  lua_pushnil(L);
  ++result_count;
}

void Call::push_boolean(bool value) {
  lua_pushboolean(L, value ? 1 : 0);
  ++result_count;
}

void Call::push_integer(std::int64_t value) {
  lua_pushinteger(L, value);
  ++result_count;
}

void Call::push_number(double value) {
  lua_pushnumber(L, value);
  ++result_count;
}

void Call::push_text(std::string_view text, bool is_sole) {
  ++result_count;
  if (!is_sole || text.size() > pending_text.size())
    return protect(
        L, [&](lua_State* inner) { detail::push_text(inner, text); }, 0, 1);
  pending_text = pending_text.first(text.copy(pending_text.data(), text.size()));
  pending = Pending::text;
}

void Call::push_object(const Parameter& result, std::shared_ptr<void> object, bool is_sole) {
  if (!is_sole) return push_value(Value::Object{result.type, std::move(object)});
  Runtime::of(L).objects.set_pending(HostObjects::Entry::of(std::move(object), *result.bound));
  pending = Pending::object;
  ++result_count;
}

void Call::push_pointer(const Parameter& result, const void* address) {
  if (address == nullptr) return push_nil();
  const TypeBinding& target = result.inner[0].bound->second;
  Reference reference =
      target.id_of ? Reference{nullptr, target.id_of(address)} : Reference{const_cast<void*>(address)};
  push_value(Value::Object{result.type, std::make_shared<Reference>(std::move(reference))});
}

void Call::push_value(const Value& value) {
  detail::push_value(L, value);
  ++result_count;
}

void Call::push_table() {
  make_stack_room(L, 2);
  protect(
      L, [](lua_State* inner) { lua_newtable(inner); }, 0, 1);
  ++result_count;
}

void Call::set_item(std::size_t position) {
  protect(
      L, [&](lua_State* inner) { lua_rawseti(inner, 1, static_cast<lua_Integer>(position)); }, 2, 1);
  --result_count;
}

void Call::set_field(std::string_view key) {
  protect(
      L, [&](lua_State* inner) { set_raw_field(inner, 1, key); }, 2, 1);
  --result_count;
}

}  // namespace moonstate::detail
