#include <moonstate/tools.hpp>

#include "document/document.hpp"
#include "document/keys.hpp"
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

}  // namespace

void validate(const Snapshot& snapshot) {
  const Document& document = snapshot.document();
  const Graph& graph = snapshot.view();
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!graph.keys(id).empty() && graph.keys(id)[0].is(Kind::tag)) validate_node(graph, Datum::of_node(id));
  }
  expect_table(graph, graph.root, "the document");
  if (document.lone_value()) return;
  if (graph.get(graph.root, key::states).is_nil()) fail_invalid("it has neither `states` nor `value`");
  expect_text(graph, graph.get(graph.root, "game"), "`game`");
  document.version();
  document.tick();
  Random::from_text(document.random());
  for (const StateRecord& state : document.states()) {
    Random::from_text(state.boot.random);
    for (const Datum task : expect_list(graph, state.tasks, "$tasks"))
      expect_text(graph, graph.get(graph.get(task, key::thread), Tag::thread), "a task's $thread");
  }
}

}  // namespace moonstate
