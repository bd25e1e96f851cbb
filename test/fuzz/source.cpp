// Reads any text as Lua. Where Lua compiles it, the outline must count as Lua does, and match itself.
#include <algorithm>
#include <lua.hpp>
#include <moonstate/error.hpp>

#include "syntax/place_matching.hpp"
#include "syntax/source_file.hpp"
#include "vm/layout/call_site.hpp"
#include "vm/layout/inspector.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace moonstate::detail;
  const SourceFile file({data, size});
  const Outline& outline = file.outline();
  const std::unique_ptr<lua_State, void (*)(lua_State*)> state(luaL_newstate(), lua_close);
  if (luaL_loadbufferx(state.get(), data, size, "=", "t") != LUA_OK || (size != 0 && data[0] == '#'))
    return 0;
  const Inspector inspector(state.get());
  const ChunkFacts facts = read_chunk_facts(inspector.prototype_of(inspector.at(-1)));
  if (facts.functions.size() != outline.size()) std::abort();
  for (std::size_t i = 0; i < outline.size(); ++i) {
    const Prototype* prototype = facts.functions[i].prototype;
    const PlaceMatching matching(outline[i].steps, outline[i]);
    if (instruction_of_call(prototype, false, outline[i].calls.size())) std::abort();
    for (std::size_t call = 0; call < std::min<std::size_t>(outline[i].calls.size(), 20); ++call) {
      const std::size_t step = outline[i].calls[call];
      const CallSite site = call_site(prototype, instruction_of_call(prototype, false, call).value()).value();
      const std::vector<std::string_view> names(site.locals.begin(), site.locals.end());
      if (matching.find_place(step).step != step ||
          !matching.find_locals(step, names, step, names).obstacle.empty())
        std::abort();
    }
  }
  return 0;
}
