#include "realm/inspect/describe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/printable.hpp"
#include "capture/capture.hpp"
#include "graph/path.hpp"
#include "script/tasks/waits.hpp"
#include "vm/layout/collector_pause.hpp"
#include "vm/layout/inspector.hpp"

namespace moonstate::detail {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it.
std::string write_value(const Graph& graph, Datum value, int levels) {
  if (!value.is_node() || !graph.is_table(value.node())) return describe(graph, value);
  // A capture leaves out what the host's tables hold.
  if (const Datum name = graph.get(value, Tag::host); !name.is_nil())
    return "<table " + printable(graph.text(name)) + ">";
  constexpr std::size_t most_shown = 24;
  const NodeId id = value.node();
  std::string text;
  for (std::size_t slot = 0; slot < graph.slots(id).size(); ++slot) {
    if (graph.slot_key(id, slot).is(Kind::tag)) continue;
    if (levels == 0) return "{...}";
    if (!text.empty()) text += ", ";
    if (slot >= most_shown)
      return "{" + text + "... " + std::to_string(graph.slots(id).size() - slot) + " more}";
    const std::string step = step_to(graph, id, slot);
    if (slot >= graph.items(id).size()) text += step.substr(step[0] == '.' ? 1 : 0) + " = ";
    text += write_value(graph, graph.slots(id)[slot], levels - 1);
  }
  return "{" + text + "}";
}

using AddValue = std::function<Datum(int index)>;

/// Captures the values that `add_all` adds; it sees the top `arguments` values as its stack.
template <typename AddAll>
Graph capture_for_people(Realm& state, int arguments, AddAll add_all) {
  const CollectorPause pause(state.L());
  Graph graph;
  const Inspector inspector(state.L());
  Capture capture(inspector, graph, state);
  const AddValue add = [&](int index) { return capture.add(inspector.at(index)); };
  const auto walk = [&](lua_State* L) {
    state.learn_code(L, inspector);
    capture.begin(0);
    add_all(L, add);
    capture.finish();
  };
  protect(state.L(), walk, arguments);
  return graph;
}

void push_function_of(lua_State* L, const CallFrame& call) {
  lua_Debug record = call.record;
  lua_getinfo(L, "f", &record);
}

}  // namespace

CallStack calls_of(lua_State* thread, int level) {
  // Finding a level takes as long as it is deep.
  constexpr int deepest = 2000;
  CallStack calls;
  for (lua_Debug record; level < deepest && lua_getstack(thread, level, &record) != 0; ++level) {
    lua_getinfo(thread, "Sl", &record);
    if (record.currentline >= 0) calls.push_back({thread, record});
  }
  return calls;
}

std::vector<WaitingTask> waiting_tasks(Realm& state) {
  std::vector<WaitingTask> tasks;
  protect(state.L(), [&](lua_State* L) {
    push_task_list(L);
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) == LUA_TTABLE; ++i, lua_settop(L, 1)) {
      WaitingTask& task = tasks.emplace_back();
      task.info.state = state.runtime->name;
      if (raw_field(L, 2, "ticks") != LUA_TNIL) task.info.ticks = lua_tointeger(L, -1);
      if (raw_field(L, 2, "event") != LUA_TNIL) task.info.event = text_at(L, -1);
      raw_field(L, 2, "thread");
      task.calls = calls_of(lua_tothread(L, -1));
    }
  });
  return tasks;
}

int push_variables(lua_State* L, const CallFrame& call, bool of_upvalues) {
  const int function = lua_gettop(L) + 1;
  push_function_of(L, call);
  for (int number = 1;; ++number) {
    luaL_checkstack(L, LUA_MINSTACK, nullptr);
    const char* name = of_upvalues ? lua_getupvalue(L, function, number)
                       : lua_checkstack(call.thread, 1) == 0
                           ? nullptr
                           : lua_getlocal(call.thread, &call.record, number);
    if (name == nullptr) break;
    if (!of_upvalues) lua_xmove(call.thread, L, 1);
    if (*name == '(' || std::string_view(name) == "_ENV") {
      lua_pop(L, 1);
      continue;
    }
    lua_pushstring(L, name);
    lua_insert(L, -2);
  }
  lua_remove(L, function);
  return (lua_gettop(L) - function + 1) / 2;
}

std::vector<TaskInfo> describe_tasks(Realm& state, std::vector<WaitingTask> tasks) {
  // For each frame in turn: its function, then its locals.
  std::vector<Datum> values;
  const Graph graph = capture_for_people(state, 0, [&](lua_State* L, const AddValue& add) {
    for (auto& [info, calls] : tasks) {
      for (const CallFrame& call : calls) {
        lua_settop(L, 0);
        push_function_of(L, call);
        values.push_back(add(1));
        info.frames.push_back({"",
                               *call.record.source == '@' ? call.record.source + 1 : call.record.short_src,
                               call.record.currentline,
                               {}});
        for (int local = 1, count = push_variables(L, call, false); local <= count; ++local) {
          info.frames.back().locals.emplace_back(text_at(L, 2 * local), "");
          values.push_back(add(2 * local + 1));
        }
      }
    }
  });
  std::vector<TaskInfo> described;
  auto next = values.begin();
  for (WaitingTask& task : tasks) {
    for (TaskInfo::Frame& frame : task.info.frames) {
      const std::string_view name = graph.text_or_empty(graph.get(*next++, Tag::fn));
      frame.function = name.empty()                               ? "?"
                       : name.find(':') == std::string_view::npos ? "the top level"
                                                                  : name.substr(name.find(':') + 1);
      for (auto& local : frame.locals) local.second = write_value(graph, *next++, 1);
    }
    described.push_back(std::move(task.info));
  }
  return described;
}

std::vector<std::string> write_each(Realm& state, int count, int levels) {
  std::vector<Datum> values;
  const Graph graph = capture_for_people(state, count, [&](lua_State*, const AddValue& add) {
    for (int index = 1; index <= count; ++index) values.push_back(add(index));
  });
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const Datum value : values) texts.push_back(write_value(graph, value, levels));
  return texts;
}

std::string write_out(Realm& state, int count) {
  return count == 0 ? "nil" : fmt::format("{}", fmt::join(write_each(state, count, 3), ", "));
}

}  // namespace moonstate::detail
