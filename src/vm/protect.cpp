#include "vm/protect.hpp"

#include <moonstate/error.hpp>

namespace moonstate::detail {
namespace {

/// The stack slots that protected work may use without asking.
constexpr int working_room = 40;

struct ProtectedCall {
  void (*work)(lua_State*, void*);
  void* context;
  int results;
  std::exception_ptr thrown;
};

int enter_protected(lua_State* L) {
  auto* call = static_cast<ProtectedCall*>(lua_touserdata(L, -1));
  lua_pop(L, 1);
  luaL_checkstack(L, working_room, nullptr);
  try {
    call->work(L, call->context);
    return call->results;
  } catch (const std::exception&) {
    call->thrown = std::current_exception();
  }
  return 0;
}

}  // namespace

void run_protected(lua_State* L, void (*work)(lua_State*, void*), void* context, int arguments, int results) {
  const int base = lua_gettop(L) - arguments;
  if (lua_checkstack(L, results + 2) == 0) throw Error("not enough memory");
  ProtectedCall call{work, context, results, nullptr};
  lua_pushcfunction(L, enter_protected);
  lua_insert(L, base + 1);
  lua_pushlightuserdata(L, &call);
  if (lua_pcall(L, arguments + 1, results, 0) == LUA_OK && !call.thrown) return;
  const std::string message(call.thrown ? "" : text_at(L, -1));
  lua_settop(L, base);
  if (call.thrown) std::rethrow_exception(call.thrown);
  throw Error(message.empty() ? "an error that is not a string was raised" : message);
}

void push_message(lua_State* L, std::string_view text) noexcept {
  lua_pushcfunction(L, [](lua_State* inner) {
    push_text(inner, *static_cast<const std::string_view*>(lua_touserdata(inner, 1)));
    return 1;
  });
  lua_pushlightuserdata(L, &text);
  lua_pcall(L, 1, 1, 0);
}

ScratchTable::~ScratchTable() {
  if (!made_ || L_ == nullptr || lua_checkstack(L_, 1) == 0) return;
  // Clearing a key that is there allocates nothing, so it cannot raise.
  lua_pushnil(L_);
  lua_rawsetp(L_, LUA_REGISTRYINDEX, this);
}

void ScratchTable::push(lua_State* L, int size) {
  if (!made_) {
    lua_createtable(L, size, 0);
    lua_rawsetp(L, LUA_REGISTRYINDEX, this);
    made_ = true;
  }
  lua_rawgetp(L, LUA_REGISTRYINDEX, this);
}

}  // namespace moonstate::detail
