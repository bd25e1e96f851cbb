#include "vm/layout/object_lists.hpp"

#include <utility>

#include "vm/heap.hpp"
#include "vm/layout/inspector.hpp"
#include "vm/layout/structs.hpp"

namespace moonstate::detail {
namespace {

/// It passes over the dead, whose parts may have been freed.
template <typename Visit>
void for_each_object(const lua54::Global& global, const lua54::Object* object, Visit visit) {
  const int dead_white = global.current_white ^ lua54::white_marks;
  for (; object != nullptr; object = object->next) {
    constexpr int collectable = 64;
    if ((object->marks & dead_white & lua54::white_marks) == 0)
      visit(Raw{reinterpret_cast<std::uintptr_t>(object), static_cast<Raw::Type>(object->tag | collectable)});
  }
}

std::vector<Raw> list_userdata(const lua54::Global& global,
                               std::initializer_list<const lua54::Object*> lists) {
  std::vector<Raw> all;
  for (const lua54::Object* list : lists) {
    for_each_object(global, list, [&](Raw object) {
      if (object.type == Raw::userdata) all.push_back(object);
    });
  }
  return all;
}

/// It writes through Lua's API, which keeps the collector's invariants. A stack needs no such care.
class ReferenceReplacer {
 public:
  explicit ReferenceReplacer(const std::map<std::uint64_t, Raw>& replacements)
      : replacements_(replacements) {}

  void visit(lua_State* L, Raw holder) {
    push_raw(L, holder);
    if (holder.type == Raw::table) visit_table(L, holder);
    if (holder.type == Raw::thread) visit_thread(*lua54::object_in<lua54::Thread>(holder.bits));
    if (holder.type == Raw::lua_function || holder.type == Raw::c_closure) {
      for (int number = 1; lua_getupvalue(L, 1, number) != nullptr; ++number) {
        if (replace_top(L)) lua_setupvalue(L, 1, number);
        lua_settop(L, 1);
      }
    }
    for (int number = 1; holder.type == Raw::userdata && lua_getiuservalue(L, 1, number) != LUA_TNONE;
         ++number) {
      if (replace_top(L)) lua_setiuservalue(L, 1, number);
      lua_settop(L, 1);
    }
    lua_settop(L, 0);
  }

 private:
  Raw replaced(Raw value) const {
    const auto found = value.type == Raw::userdata ? replacements_.find(value.bits) : replacements_.end();
    return found == replacements_.end() ? value : found->second;
  }

  bool replace(lua54::TaggedValue& slot) const {
    const std::uint64_t bits = replaced(Raw::of_tagged(slot.bits, slot.tag)).bits;
    return std::exchange(slot.bits, bits) != bits;
  }

  bool replace_top(lua_State* L) const { return replace(*lua54::slot_at(L, -1)); }

  void visit_thread(lua54::Thread& thread) const {
    for (lua54::TaggedValue* slot = thread.stack; slot < thread.top; ++slot) replace(*slot);
  }

  void visit_table(lua_State* L, Raw table) {
    HeapView().read(table, items_, fields_);
    std::uint64_t position = 0;
    for (const Raw item : items_) fields_.push_back({{++position, Raw::integer}, item});
    for (const auto [key, value] : fields_) {
      if (replaced(key).bits == key.bits && replaced(value).bits == value.bits) continue;
      for (const Raw part : {key, Raw()}) push_raw(L, part);
      lua_rawset(L, 1);
      for (const Raw part : {key, value}) push_raw(L, replaced(part));
      lua_rawset(L, 1);
    }
  }

  const std::map<std::uint64_t, Raw>& replacements_;
  std::vector<Raw> items_;
  std::vector<RawField> fields_;
};

}  // namespace

std::vector<Raw> list_finalizable_userdata(lua_State* L) {
  const lua54::Global& global = *lua54::thread_of(L)->global;
  return list_userdata(global, {global.finalizable, global.being_finalized});
}

std::vector<Raw> list_finalizable_tables(lua_State* L) {
  const lua54::Global& global = *lua54::thread_of(L)->global;
  std::vector<Raw> all;
  // Also those that are dead but have yet to be finalized: their parts are still there.
  for (const lua54::Object* object : {global.finalizable, global.being_finalized}) {
    for (; object != nullptr; object = object->next) {
      if (object->tag == LUA_TTABLE) all.push_back({reinterpret_cast<std::uintptr_t>(object), Raw::table});
    }
  }
  return all;
}

std::vector<const Prototype*> list_prototypes(lua_State* L) {
  const lua54::Global& global = *lua54::thread_of(L)->global;
  std::vector<const Prototype*> all;
  for_each_object(global, global.all_objects, [&](Raw object) {
    if ((object.type & 15) == LUA_NUMTYPES + 1)
      all.push_back(static_cast<const Prototype*>(object.address()));
  });
  return all;
}

std::vector<lua_State*> list_threads(lua_State* L) {
  const lua54::Global& global = *lua54::thread_of(L)->global;
  std::vector<lua_State*> all;
  for_each_object(global, global.all_objects, [&](Raw object) {
    if (object.type == Raw::thread)
      all.push_back(static_cast<lua_State*>(const_cast<void*>(object.address())));
  });
  return all;
}

const void* find_stamped(lua_State* L, std::uint64_t stamp) {
  const lua54::Global& global = *lua54::thread_of(L)->global;
  for (const lua54::Object* object : {global.all_objects, global.finalizable, global.being_finalized}) {
    for (; object != nullptr; object = object->next) {
      const int type = object->tag & 15;
      const bool is_dead =
          (object->marks & (global.current_white ^ lua54::white_marks) & lua54::white_marks) != 0;
      if (is_dead || (type != LUA_TTABLE && type != LUA_TTHREAD && type != LUA_NUMTYPES)) continue;
      if (Heap::stamp_of(reinterpret_cast<const char*>(object) -
                         (type == LUA_TTHREAD ? LUA_EXTRASPACE : 0)) == stamp)
        return object;
    }
  }
  return nullptr;
}

std::vector<Raw> list_other_userdata(lua_State* L) {
  const lua54::Global& global = *lua54::thread_of(L)->global;
  return list_userdata(global, {global.all_objects});
}

void replace_references(lua_State* L, const std::map<std::uint64_t, Raw>& replacements, const void* exempt) {
  const lua54::Global& global = *lua54::thread_of(L)->global;
  ReferenceReplacer replacer(replacements);
  protect(L, [&](lua_State* inner) {
    for (const lua54::Object* list : {global.all_objects, global.finalizable, global.being_finalized}) {
      for_each_object(global, list, [&](Raw object) {
        if ((object.type & 15) >= LUA_TTABLE && (object.type & 15) < LUA_NUMTYPES &&
            object.address() != exempt)
          replacer.visit(inner, object);
      });
    }
  });
}

}  // namespace moonstate::detail
