#include "vm/layout/stamps.hpp"

#include <array>

#include "vm/layout/collector_pause.hpp"
#include "vm/layout/structs.hpp"
#include "vm/protect.hpp"

namespace moonstate::detail {

void Stamps::catch_up(lua_State* L) {
  if (!are_aside()) return;
  const lua54::Global& global = *lua54::thread_of(L)->global;
  if (marker_ != nullptr && global.all_objects == marker_ && global.finalizable == finalizable_marker_)
    return;
  guarded(L, [&] {
    const CollectorPause pause(L);
    protect(L, [this](lua_State* inner) { stamp_new_objects(inner); });
  });
}

void Stamps::stamp_new_objects(lua_State* L) {
  static const std::array<char, 2> marker_keys{};
  const lua54::Global& global = *lua54::thread_of(L)->global;
  const bool has_new_finalizable = marker_ == nullptr || global.finalizable != finalizable_marker_;
  if (has_new_finalizable) {
    lua_createtable(L, 0, 1);
    lua_pushcfunction(L, [](lua_State*) { return 0; });
    lua_setfield(L, -2, "__gc");
    lua_pushvalue(L, -1);
    lua_setmetatable(L, -2);
  }
  lua_newtable(L);

  const auto stamp_until = [&](const lua54::Object* object, const void* marker, bool is_finalizable) {
    new_blocks_.clear();
    for (; object != nullptr && object != marker; object = object->next) {
      const int type = object->tag & 15;
      if (type < LUA_TTABLE || type > LUA_NUMTYPES) continue;
      new_blocks_.push_back(reinterpret_cast<const char*>(object) -
                            (type == LUA_TTHREAD ? LUA_EXTRASPACE : 0));
    }
    for (auto block = new_blocks_.rbegin(); block != new_blocks_.rend(); ++block) {
      std::uint64_t& stamp = entry(*block);
      if ((stamp & lasting) == 0) stamp = ++last_ | (is_finalizable ? group_ : 0);
    }
  };
  stamp_until(global.all_objects, marker_, false);
  stamp_until(global.finalizable, finalizable_marker_, true);
  new_blocks_ = {};

  const void* marker = lua_topointer(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, marker_keys.data());
  marker_ = marker;
  if (!has_new_finalizable) return;
  marker = lua_topointer(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &marker_keys[1]);
  finalizable_marker_ = marker;
}

void Stamps::set(const void* block, std::uint64_t stamp) {
  if (!are_aside()) return Heap::set_stamp(block, stamp);
  std::uint64_t& own = entry(block);
  own = stamp | (own & lasting) | (stamp >= Stamp::first_of_play ? own & Stamp::finalizable : 0);
}

void Stamps::keep(const void* block) {
  if (are_aside()) entry(block) |= lasting;
}

void Stamps::skip_to(std::uint64_t stamp) {
  last_ = stamp;
  if (!are_aside()) heap_->skip_stamps_to(stamp);
}

}  // namespace moonstate::detail
