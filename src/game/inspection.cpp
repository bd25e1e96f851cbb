#include "game/inspection.hpp"

#include "game/runner.hpp"
#include "graph/path.hpp"
#include "script/tasks/scheduler.hpp"

namespace moonstate {
namespace detail {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it.
std::string write_value(const Graph& graph, Datum value, int levels) {
  if (!value.is_node() || !graph.is_table(value.node())) return describe(graph, value);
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

void read_task(lua_State* L, const AddValue& add, TaskInfo& task, std::vector<Datum>& locals) {
  const int entry = lua_gettop(L);
  if (raw_field(L, entry, "ticks") != LUA_TNIL) task.ticks = lua_tointeger(L, -1);
  if (raw_field(L, entry, "event") != LUA_TNIL) task.event = text_at(L, -1);
  raw_field(L, entry, "thread");
  lua_State* thread = lua_tothread(L, -1);
  lua_Debug frame;
  for (int level = 0; lua_checkstack(thread, 1) != 0 && lua_getstack(thread, level, &frame) != 0; ++level) {
    lua_getinfo(thread, "Slf", &frame);
    lua_xmove(thread, L, 1);
    locals.push_back(add(-1));
    lua_pop(L, 1);
    if (frame.currentline < 0) {
      locals.pop_back();
      continue;
    }
    task.frames.push_back(
        {"", *frame.source == '@' ? frame.source + 1 : frame.short_src, frame.currentline, {}});
    for (int number = 1; const char* name = lua_getlocal(thread, &frame, number); ++number, lua_pop(L, 1)) {
      lua_xmove(thread, L, 1);
      if (*name == '(') continue;
      locals.push_back(add(-1));
      task.frames.back().locals.emplace_back(name, "");
    }
  }
}

}  // namespace

std::string write_out(Realm& state, int count) {
  std::vector<Datum> values;
  const Graph graph = capture_for_people(state, count, [&](lua_State*, const AddValue& add) {
    for (int index = 1; index <= count; ++index) values.push_back(add(index));
  });
  std::string text = values.empty() ? "nil" : "";
  for (const Datum value : values) text += (text.empty() ? "" : ", ") + write_value(graph, value, 3);
  return text;
}

}  // namespace detail

std::vector<TaskInfo> State::tasks() const {
  using namespace detail;
  std::vector<TaskInfo> tasks;
  // For each frame in turn: its function, then its locals.
  std::vector<Datum> values;
  const Graph graph =
      capture_for_people(Runner::hold(runner_)->state_at(index_), 0, [&](lua_State* L, const AddValue& add) {
        push_task_list(L);
        const int list = lua_gettop(L);
        for (lua_Integer i = 1; lua_rawgeti(L, list, i) == LUA_TTABLE; ++i, lua_settop(L, list))
          read_task(L, add, tasks.emplace_back(), values);
      });
  auto next = values.begin();
  for (TaskInfo& task : tasks) {
    for (TaskInfo::Frame& frame : task.frames) {
      const Datum name = graph.get(*next++, Tag::fn);
      frame.function = name.is_nil() ? "?" : graph.text(name).substr(graph.text(name).rfind(':') + 1);
      for (auto& local : frame.locals) local.second = write_value(graph, *next++, 1);
    }
  }
  return tasks;
}

}  // namespace moonstate
