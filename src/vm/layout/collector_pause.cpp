#include "vm/layout/collector_pause.hpp"

#include <algorithm>

#include "vm/layout/self_test.hpp"
#include "vm/layout/structs.hpp"
#include "vm/protect.hpp"

namespace moonstate::detail {

CollectorPause::CollectorPause(lua_State* L) : L_(L), was_running_(lua_gc(L, LUA_GCISRUNNING) == 1) {
  if (!was_running_) return;
  threshold_ = layout_is_known() ? lua54::thread_of(L)->global->total_bytes
                                 : static_cast<std::ptrdiff_t>(heap_size(L));
  lua_gc(L, LUA_GCSTOP);
}

CollectorPause::~CollectorPause() {
  if (!was_running_) return;
  // This forgives the collector's debt, so a loop that allocates only in pauses would never be collected.
  lua_gc(L_, LUA_GCRESTART);
  if (layout_is_known()) {
    lua54::Global& global = *lua54::thread_of(L_)->global;
    global.debt += global.total_bytes - threshold_;
    global.total_bytes = threshold_;
  } else if (const std::ptrdiff_t kilobytes =
                 (static_cast<std::ptrdiff_t>(heap_size(L_)) - threshold_) / 1024;
             kilobytes > 0) {
    lua_gc(L_, LUA_GCSTEP, static_cast<int>(std::min<std::ptrdiff_t>(kilobytes, 1 << 20)));
  }
}

}  // namespace moonstate::detail
