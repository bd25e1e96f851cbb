#include <moonstate/tools.hpp>

#include "graph/expect.hpp"
#include "graph/path.hpp"
#include "script/library/random.hpp"

namespace moonstate {
namespace {

using namespace detail;

void validate_node(const Graph& graph, Datum node) {
  if (graph.has(node.node(), Tag::fn)) expect_text(graph, graph.get(node, Tag::code), "$code");
  if (const Datum metatable = graph.get(node, Tag::meta);
      !metatable.is_nil() && metatable != Datum::of_boolean(false) && !metatable.is_node())
    fail_invalid("$meta must be an object");
  for (const Datum frame : expect_list(graph, graph.get(node, Tag::frames), "$frames")) {
    if (!graph.get(frame, "function").is_node()) fail_invalid("a frame has no function");
    expect_list(graph, graph.get(frame, "registers"), "`registers`");
  }
}

void validate_moment(const Graph& graph, Datum owner) {
  expect_integer(graph.get(owner, "tick"), "`tick`");
  Random::from_text(expect_text(graph, graph.get(owner, "random"), "`random`"));
}

}  // namespace

void validate(const Snapshot& snapshot) {
  const Graph& graph = snapshot.graph();
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!graph.keys(id).empty() && graph.keys(id)[0].is(Kind::tag)) validate_node(graph, Datum::of_node(id));
  }
  if (graph.find_slot(expect_table(graph, graph.root, "the document"), "value")) return;
  if (graph.get(graph.root, "states").is_nil()) fail_invalid("it has neither `states` nor `value`");
  expect_text(graph, graph.get(graph.root, "game"), "`game`");
  expect_integer(graph.get(graph.root, "version"), "`version`");
  validate_moment(graph, graph.root);
  for (const Datum state : expect_list(graph, graph.get(graph.root, "states"), "`states`")) {
    expect_text(graph, graph.get(state, "name"), "a state's `name`");
    expect_table(graph, graph.get(state, "globals"), "`globals`");
    expect_table(graph, graph.get(state, "shared"), "`shared`");
    validate_moment(graph, graph.get(state, Tag::boot));
    for (const Datum task : expect_list(graph, graph.get(state, Tag::tasks), "$tasks"))
      expect_text(graph, graph.get(graph.get(task, "thread"), Tag::thread), "a task's $thread");
  }
}

}  // namespace moonstate
