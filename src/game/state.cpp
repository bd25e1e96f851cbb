#include "base/fail.hpp"
#include "game/calls.hpp"
#include "realm/inspect/describe.hpp"
#include "script/bindings/host_values.hpp"
#include "script/library/environment.hpp"
#include "script/tasks/scheduler.hpp"

namespace moonstate {
namespace detail {

void call_as_task(lua_State* L, const Values& arguments, Reply& reply) {
  const int count = push_values(L, arguments);
  luaL_checkstack(L, LUA_MINSTACK, "too many arguments");
  reply.status = start_task(L, count, true);
  if (reply.status != Reply::Status::returned) return;
  lua_State* thread = lua_tothread(L, -1);
  const int results = lua_gettop(thread);
  luaL_checkstack(L, results + LUA_MINSTACK, "too many results");
  lua_xmove(thread, L, results);
  for (int result = -results; result < 0; ++result) reply.values.push_back(value_at(L, result));
}

int run_typed_code(Realm& state, const std::string& code) {
  const auto compile = [&](lua_State* L) {
    if (luaL_loadbufferx(L, code.data(), code.size(), "=input", "t") != LUA_OK) lua_error(L);
    // Paths start with the state's name, so that names its globals too, as `game` names the module.
    lua_newtable(L);
    const int globals = push_registry(L, Registry::module_env);
    if (raw_field(L, push_registry(L, Registry::globals), state.runtime->name) == LUA_TNIL) {
      lua_pushvalue(L, globals);
      set_raw_field(L, 2, state.runtime->name);
    }
    if (raw_field(L, globals + 1, "game") == LUA_TNIL) {
      raw_field(L, push_registry(L, Registry::loaded), "@moonstate/game");
      set_raw_field(L, 2, "game");
    }
    lua_newtable(L);
    for (const char* event : {"__index", "__newindex"}) {
      lua_pushvalue(L, globals);
      lua_setfield(L, -2, event);
    }
    lua_setmetatable(L, 2);
    lua_settop(L, 2);
    lua_setupvalue(L, 1, 1);
  };
  const int top = lua_gettop(state.L());
  protect(state.L(), compile, 0, 1);
  state.runtime->call(0, LUA_MULTRET);
  return lua_gettop(state.L()) - top;
}

}  // namespace detail

using namespace detail;

std::string State::name() const { return Runner::hold(runner_)->state_at(index_).runtime->name; }

std::vector<std::string> State::scripts() const {
  std::vector<std::string> names;
  for (const ScriptFile& script : Runner::hold(runner_)->state_at(index_).runtime->scripts)
    names.push_back(script.name);
  return names;
}

void State::dispatch(const std::string& name, const Values& arguments) {
  const auto call = [index = index_, name](Runner& runner, const Values& values) {
    runner.run([&] { Runner::dispatch(runner.state_at(index), name, values); });
  };
  const auto held = Runner::hold(runner_);
  note_host_data(*held);
  perform(*held, {HostCall::Kind::dispatch, name, {}, index_}, call, arguments);
}

void State::draw(const std::string& name, const Values& arguments) {
  const auto held = Runner::hold(runner_);
  const auto trade_generators = [&held](void*) { std::swap(held->random, held->draw_random); };
  held->run([&] {
    const std::shared_ptr<void> trade_back(nullptr, trade_generators);
    trade_generators(nullptr);
    Runner::dispatch(held->state_at(index_), name, arguments);
  });
}

Reply State::call(const std::string& script, const std::string& name, const Values& arguments) {
  const auto call = [index = index_, script, name](Runner& runner, const Values& values) {
    Reply reply;
    runner.run([&] {
      const Realm& state = runner.state_at(index);
      protect(state.L(), [&](lua_State* L) {
        if (raw_field(L, push_registry(L, Registry::script_envs), script) != LUA_TTABLE)
          state.runtime->fail_for_script(script);
        if (replace_by_handler(L, name) || lua_isfunction(L, -1)) call_as_task(L, values, reply);
      });
    });
    return reply;
  };
  const auto held = Runner::hold(runner_);
  note_host_data(*held);
  Reply reply = perform(*held, {HostCall::Kind::call, name, {}, index_, script}, call, arguments);
  for (const Value& value : reply.values) note_result(*held, value);
  return reply;
}

Value State::get(const std::string& global) const {
  const auto held = Runner::hold(runner_);
  Value value;
  protect(held->state_at(index_).L(), [&](lua_State* L) {
    raw_field(L, push_registry(L, Registry::globals), global);
    value = value_at(L, -1);
  });
  note_result(*held, value);
  return value;
}

void State::set(const std::string& global, const Value& value) {
  const auto call = [index = index_, global](Runner& runner, const Values& values) {
    protect(runner.state_at(index).L(), [&](lua_State* L) {
      push_registry(L, Registry::globals);
      push_values(L, values);
      set_raw_field(L, 1, global);
    });
  };
  perform(*Runner::hold(runner_), {HostCall::Kind::set, global, {}, index_}, call, {value});
}

lua_State* State::push_globals(const std::string& script) {
  const auto held = Runner::hold(runner_);
  const Realm& state = held->state_at(index_);
  ++held->unrepeatable;
  const auto push = [&](lua_State* L) {
    push_registry(L, script.empty() ? Registry::module_env : Registry::script_envs);
    if (!script.empty() && raw_field(L, 1, script) != LUA_TTABLE) state.runtime->fail_for_script(script);
  };
  protect(state.L(), push, 0, 1);
  return state.L();
}

std::vector<TaskInfo> State::tasks() const {
  const auto held = Runner::hold(runner_);
  return describe_tasks(held->state_at(index_), waiting_tasks(held->state_at(index_)));
}

void State::execute(const std::string& code) {
  const auto call = [index = index_, code](Runner& runner, const Values&) {
    runner.run([&] {
      Realm& state = runner.state_at(index);
      const int results = run_typed_code(state, code);
      lua_pop(state.L(), results);
    });
  };
  const auto held = Runner::hold(runner_);
  note_host_data(*held);
  perform(*held, {HostCall::Kind::execute, code, {}, index_}, call, {});
}

}  // namespace moonstate
