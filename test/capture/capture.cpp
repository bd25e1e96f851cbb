#include "game/runner.hpp"
#include "json/codec.hpp"
#include "support/play.hpp"
#include "vm/heap_copy.hpp"
#include "vm/heap_image.hpp"

using namespace moonstate;
using namespace moonstate::detail;
using namespace support;

namespace {

/// All that a capture found, stamps too.
std::string text_of_capture(const HeapView& heap, const StateRoots& roots, const Realm& state) {
  Graph graph;
  Capture capture(heap, graph, state);
  StateCapture result;
  capture_from_roots(capture, graph, roots, result);
  std::vector<Field> fields = {{graph.intern("tasks"), result.tasks}};
  for (const auto& [label, root] : result.roots) fields.push_back({graph.intern(label), root});
  graph.root = graph.add_record(fields);
  std::string text = encode(graph, true, {});
  for (const std::uint64_t stamp : result.origins.stamps) text += std::to_string(stamp) + " ";
  return text;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(capture_tests)

BOOST_AUTO_TEST_CASE(the_capture_of_a_copy_equals_that_of_the_original) {
  Play play(Source::folder(in_project("fixtures/format-1/game")));
  play.ticks(3);
  Realm& state = *play.game.runner()->stack.front();
  const Inspector live(state.L());
  StateRoots roots;
  const CollectorPause pause(state.L());
  protect(state.L(), [&](lua_State* L) {
    state.learn_code(L, live);
    find_roots(L, live, state, roots);
  });
  const std::string original = text_of_capture(live, roots, state);
  for (const char* part : {"$frames", "$native", "$type", "$cell", "$pairs", "$error"})
    BOOST_TEST(contains(original, part));

  const HeapCopy copy(state.runtime->vm.heap());
  Heap& heap = state.runtime->vm.heap();
  const HeapImage before(heap, nullptr, HeapImage::new_tally());
  // Whatever is read from the original by mistake is now garbage.
  heap.for_each_chunk([](std::byte* start, std::size_t size) { std::memset(start, 0xdb, size); });
  const std::string of_copy = text_of_capture(HeapView(copy), roots, state);
  before.restore(heap);
  BOOST_TEST(of_copy == original);
}

BOOST_AUTO_TEST_SUITE_END()
