#include "script/library/permanents.hpp"

#include "document/keys.hpp"
#include "script/bindings/foreign_types.hpp"
#include "script/modules/package_library.hpp"
#include "script/runtime.hpp"
#include "vm/layout/stack.hpp"

namespace moonstate::detail {
namespace {

/// Two paths can be spelt alike, as `a.b` is for the module "a.b" and for the field `b` of `a`.
void make_unique(lua_State* L, int names, int name) {
  while (raw_field(L, names, text_at(L, name)) != LUA_TNIL) {
    lua_pushfstring(L, "%s'", lua_tostring(L, name));
    lua_replace(L, name);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

/// The globals and `package.loaded` are passed over, since what leads to them differs among hosts.
void name_host_table(lua_State* L, int table, int name) {
  const int names = push_registry(L, Registry::host_tables);
  if (lua_rawequal(L, table, push_registry(L, Registry::globals)) == 0 &&
      lua_rawequal(L, table, push_registry(L, Registry::loaded)) == 0) {
    lua_pushvalue(L, name);
    make_unique(L, names, lua_gettop(L));
    lua_pushvalue(L, table);
    lua_rawset(L, names);
  }
  lua_settop(L, names - 1);
}

bool is_process_table(std::string_view name) {
  return name.starts_with("(registry)._CLIBS") || name.starts_with("(registry)._HOOKKEY") ||
         name.starts_with("(registry).moonstate.");
}

/// Walks the base breadth first and in the order of keys, so that a value's name is the same in every run.
class PermanentNamer {
 public:
  PermanentNamer(lua_State* L, const ForeignTypes& foreign)
      : L_(L), foreign_(foreign), names_(push_registry(L, Registry::permanents)) {
    luaL_checkstack(L, 2 * LUA_MINSTACK, nullptr);
    push_registry(L, Registry::named);
    lua_newtable(L);
    searched_ = static_cast<lua_Integer>(lua_rawlen(L, push_registry(L, Registry::named_in_order)));
    // Lua relies on the registry's own layout, so a load must never fill it as it would any other table.
    lua_pushliteral(L, "(registry)");
    set(seen(), LUA_REGISTRYINDEX, lua_gettop(L));
    set(names_, lua_gettop(L), LUA_REGISTRYINDEX);
    lua_pop(L, 1);
  }

  /// Takes the value and then the name on top. Scripts can change a table, so it is named only if `is_fixed`.
  void offer(bool is_fixed = false) {
    const int value = lua_gettop(L_) - 1;
    const int type = lua_type(L_, value);
    lua_pushvalue(L_, value);
    if ((type >= LUA_TTABLE || type == LUA_TLIGHTUSERDATA) && !has_hooks(value) &&
        lua_rawget(L_, seen()) == LUA_TNIL) {
      // Scripts can reach what an engine keeps in its registry.
      const bool is_hosts = type == LUA_TTABLE &&
                            (!is_fixed || (saves_fixed_tables && !is_process_table(text_at(L_, value + 1))));
      // A binder's cache goes by addresses, which are the process's.
      if (is_hosts && is_fixed && is_weak(value)) note_binder_table(value);
      if (type != LUA_TTABLE || is_fixed) make_unique(L_, names_, value + 1);
      set(seen(), value, value + 1);
      if (type != LUA_TTABLE || is_fixed) set(names_, value + 1, value);
      if (is_hosts) name_host_table(L_, value, value + 1);
      lua_pushvalue(L_, value);
      lua_rawseti(L_, in_order(), static_cast<lua_Integer>(lua_rawlen(L_, in_order())) + 1);
      if (type == LUA_TFUNCTION) Runtime::of(L_).key_order->rank_function(lua_topointer(L_, value));
      lua_pushvalue(L_, value);
      if (type == LUA_TTABLE) lua_rawseti(L_, queue(), ++queued_);
    }
    lua_settop(L_, value - 1);
  }
  void offer(const char* name, bool is_fixed = false) {
    lua_pushstring(L_, name);
    offer(is_fixed);
  }

  /// Offers the fields of the table on top, under its name and a dot.
  void offer_fields(const char* prefix, bool is_fixed = false) {
    const int table = lua_gettop(L_);
    lua_newtable(L_);
    const lua_Integer count = Runtime::of(L_).key_order->store_sorted(L_, table, 0, table + 1, 1);
    for (lua_Integer i = 1; i <= count; ++i, lua_settop(L_, table + 1)) {
      const int type = lua_rawgeti(L_, table + 1, i);
      if (type == LUA_TLIGHTUSERDATA) note_binder_table(table);
      if (type != LUA_TSTRING && !(type == LUA_TNUMBER && takes_numbers_)) continue;
      lua_pushvalue(L_, -1);
      lua_rawget(L_, table);
      lua_pushfstring(L_, "%s%s%s", prefix, *prefix == 0 ? "" : ".", lua_tostring(L_, table + 2));
      offer(is_fixed);
    }
    lua_settop(L_, table - 1);
  }

  void walk(bool is_fixed = false) {
    for (const int top = lua_gettop(L_); walked_ < queued_; lua_settop(L_, top)) {
      lua_rawgeti(L_, queue(), ++walked_);
      lua_pushvalue(L_, -1);
      lua_rawget(L_, seen());
      if (lua_getmetatable(L_, top + 1) != 0) {
        lua_pushfstring(L_, "%s/metatable", lua_tostring(L_, top + 2));
        offer(is_fixed);
      }
      lua_pushvalue(L_, top + 1);
      offer_fields(lua_tostring(L_, top + 2), is_fixed);
    }
  }

  /// Last, so that what has a path of strings goes by that.
  void walk_numbered_fields() {
    takes_numbers_ = true;
    walked_ = 0;
    walk();
  }

  /// Offers the values that the registry has under references and light userdata, which are at `entries`.
  void offer_anchored(int entries) {
    const int sorted = lua_gettop(L_) + 1;
    lua_newtable(L_);
    const lua_Integer count = Runtime::of(L_).key_order->store_sorted(L_, entries, 0, sorted, 1);
    for (lua_Integer i = 1; i <= count; ++i) {
      lua_rawgeti(L_, sorted, i);
      const bool is_cache = lua_istable(L_, -1) && is_weak(sorted + 1);
      lua_pushfstring(L_, "(registry).<%I>", i);
      offer(is_cache);
    }
    lua_settop(L_, sorted - 1);
  }

  /// Goes on into what no script can name: upvalues, user values and the metatables of userdata.
  void walk_hidden() {
    takes_numbers_ = true;
    for (const int top = lua_gettop(L_); walk(), lua_rawgeti(L_, in_order(), ++searched_) != LUA_TNIL;
         lua_settop(L_, top)) {
      lua_pushvalue(L_, top + 1);
      lua_rawget(L_, seen());
      const char* name = lua_tostring(L_, top + 2);
      if (is_moonstates_own(name)) continue;
      const auto offer_part = [&](const char* part, int number) {
        lua_pushfstring(L_, *part == 0 ? "%s/%s%d" : "%s/%s", name, part, number);
        offer();
      };
      const char* upvalue = nullptr;
      for (int number = 1;
           lua_isfunction(L_, top + 1) && (upvalue = lua_getupvalue(L_, top + 1, number)) != nullptr;
           ++number)
        offer_part(*upvalue == '(' ? "" : upvalue, number);
      if (lua_type(L_, top + 1) != LUA_TUSERDATA) continue;
      if (lua_getmetatable(L_, top + 1) != 0) offer_part("metatable", 0);
      for (int number = 1; lua_getiuservalue(L_, top + 1, number) != LUA_TNONE; ++number)
        offer_part("", number);
    }
  }

  bool saves_fixed_tables = false;

  /// What play does to such an object is saved, so it is the user's and not the library's.
  void give_up_hooked_globals() {
    const int library = push_registry(L_, Registry::library_globals);
    const int base = push_registry(L_, Registry::base);
    for_each_entry(L_, library, [&] {
      if (!has_hooks(-1)) return;
      lua_pushnil(L_);
      for (const int table : {library, base}) set(table, base + 1, base + 3);
    });
  }

  /// Offers the iterator that a function of the base returns for these arguments.
  void offer_iterator(const char* function, int arguments, const char* name) {
    lua_getfield(L_, names_, function);
    lua_insert(L_, -1 - arguments);
    if (lua_pcall(L_, arguments, 1, 0) == LUA_OK) return offer(name);
    lua_pop(L_, 1);
  }

 private:
  int seen() const { return names_ + 1; }
  int queue() const { return names_ + 2; }
  int in_order() const { return names_ + 3; }

  bool is_weak(int table) const {
    const int top = lua_gettop(L_);
    const bool has_mode = lua_getmetatable(L_, table) != 0 && raw_field(L_, -1, "__mode") == LUA_TSTRING;
    lua_settop(L_, top);
    return has_mode;
  }
  bool has_hooks(int value) const {
    if (lua_type(L_, value) != LUA_TUSERDATA || foreign_.metatables().empty()) return false;
    const UserdataType* type = foreign_.type_of(HeapView(), argument_at(L_, value));
    return type != nullptr && type->save;
  }

  void note_binder_table(int table) {
    lua_pushboolean(L_, 1);
    const int tables = push_registry(L_, Registry::binder_tables);
    set(tables, table, tables - 1);
    lua_pop(L_, 2);
  }

  void set(int table, int key, int value) {
    lua_pushvalue(L_, key);
    lua_pushvalue(L_, value);
    lua_rawset(L_, table);
  }

  lua_State* L_;
  const ForeignTypes& foreign_;
  int names_;
  bool takes_numbers_ = false;
  lua_Integer queued_ = 0;
  lua_Integer walked_ = 0;
  lua_Integer searched_ = 0;
};

void name_all(lua_State* L, const ForeignTypes& foreign) {
  PermanentNamer namer(L, foreign);
  for (const Registry table : {Registry::base, Registry::loaded}) {
    push_registry(L, table);
    namer.offer_fields("");
  }
  lua_pushliteral(L, "");
  if (lua_getmetatable(L, -1) != 0) namer.offer("string/metatable");
  namer.walk();

  for (const auto& [step, name] : {std::pair(&step_sequence, "pairs/sequence"),
                                   {&step_cursor, "pairs/cursor"},
                                   {&search_preloaded, "package.searchers/preload"},
                                   {&search_files, "package.searchers/files"}}) {
    lua_pushcfunction(L, step);
    namer.offer(name);
  }
  lua_newtable(L);
  namer.offer_iterator("ipairs", 1, "ipairs/step");
  for (const int is_lax : {0, 1}) {
    lua_pushliteral(L, "");
    lua_pushboolean(L, is_lax);
    namer.offer_iterator("utf8.codes", 2, is_lax != 0 ? "utf8.codes/lax" : "utf8.codes/step");
  }

  for (const auto& [table, name] :
       {std::pair(Registry::walks, "weak keys"), {Registry::objects, "weak values"}}) {
    lua_getmetatable(L, push_registry(L, table));
    namer.offer(name, true);
  }
  lua_newtable(L);
  namer.offer(removed_entry.data(), true);  // NOLINT(*-stringview-data-usage): it is a literal.
  for (const auto& type : Runtime::of(L).world.options().bindings.types()) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &type);
    lua_pushfstring(L, "(types).%s", type.second.name.c_str());
    namer.offer(true);
  }
  // What `luaL_newmetatable` made, for hosts that bind by themselves.
  const bool is_adopted = namer.saves_fixed_tables = Runtime::of(L).vm.is_adopted();
  lua_pushvalue(L, LUA_REGISTRYINDEX);
  namer.offer_fields("(registry)", true);
  namer.walk(true);
  for (const auto& [metatable, type] : foreign.metatables()) {
    push_raw(L, metatable);
    lua_pushfstring(L, "(types).%s", type->name.c_str());
    namer.offer(true);
  }
  namer.walk(true);
  namer.walk_numbered_fields();
  if (Runtime::of(L).has_plain_globals()) {
    push_registry(L, Registry::globals);
    namer.offer_fields("");
    namer.give_up_hooked_globals();
  }
  if (!is_adopted) return;
  // Last, so that they change no other's name.
  namer.offer_anchored(push_registry(L, Registry::engine));
  clear_table(L, -1);
  namer.walk_hidden();
}

/// Gives each of `Registry::host_tables` that has none its copy.
void copy_new_host_tables(lua_State* L, bool are_all_new) {
  const int named = push_registry(L, Registry::named);
  const int names = push_registry(L, Registry::host_tables);
  for_each_entry(L, names, [&] {
    const int table = lua_gettop(L);
    lua_pushvalue(L, table);
    if (lua_rawget(L, named) == LUA_TNIL && !are_all_new) return;
    lua_pushvalue(L, table - 1);
    lua_createtable(L, 3, 0);
    lua_pushvalue(L, table);
    lua_rawseti(L, -2, 1);
    lua_newtable(L);
    copy_entries(L, table, lua_gettop(L));
    lua_rawseti(L, -2, 2);
    if (lua_getmetatable(L, table) != 0) lua_rawseti(L, -2, 3);
    lua_rawset(L, names);
  });
}

}  // namespace

void name_permanents(Runtime& runtime) {
  const ForeignTypes foreign(runtime.L(), runtime.world.options().userdata);
  protect(runtime.L(), [&](lua_State* L) { name_all(L, foreign); });
}

void copy_host_tables(lua_State* L) {
  const int names = push_registry(L, Registry::host_tables);
  push_registry(L, Registry::loaded);
  set_raw_field(L, names, root::loaded.substr(root::host_prefix.size()));
  if (!Runtime::of(L).has_plain_globals()) {
    push_registry(L, Registry::base);
    set_raw_field(L, names, "(base)");
  }
  copy_new_host_tables(L, true);
}

void name_more_permanents(lua_State* L) {
  const int starts = lua_gettop(L);
  static const ForeignTypes none;
  PermanentNamer namer(L, none);
  lua_pushvalue(L, starts);
  namer.offer_fields("");
  namer.walk_hidden();
  copy_new_host_tables(L, false);
  Runtime::of(L).has_new_names = true;
  lua_settop(L, starts - 1);
}

bool is_moonstates_own(std::string_view name) {
  return name.starts_with("(registry).moonstate.") || name.starts_with("moonstate.") ||
         name.starts_with("@moonstate/");
}

}  // namespace moonstate::detail
