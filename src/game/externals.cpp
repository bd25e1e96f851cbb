#include "game/externals.hpp"

#include "script/library/externals.hpp"
#include "vm/layout/collector_pause.hpp"
#include "vm/layout/inspector.hpp"

namespace moonstate::detail {
namespace {

/// Reads one state's heap, and writes into another's. It may raise there.
class DataCopier {
 public:
  explicit DataCopier(const Inspector& source) : source_(source) {}

  /// Into the table on top.
  void run(lua_State* L, Raw table) {
    const int copies = lua_gettop(L) + 1;
    lua_newtable(L);
    lua_pushvalue(L, copies - 1);
    lua_rawsetp(L, copies, table.address());
    for (queue_ = {table}; !queue_.empty(); lua_settop(L, copies)) {
      source_.read(queue_.back(), items_, fields_);
      lua_rawgetp(L, copies, queue_.back().address());
      queue_.pop_back();
      for (std::size_t i = 0; i < items_.size(); ++i) fields_.push_back({{i + 1, Raw::integer}, items_[i]});
      fill(L, copies, copies + 1);
    }
  }

 private:
  bool push_scalar(lua_State* L, Raw value) const {
    const bool is_plain = value.type == Raw::integer || value.type == Raw::number ||
                          value.type == Raw::truth || value.type == Raw::falsehood;
    if (value.is_string()) push_text(L, source_.text(value));
    if (is_plain) push_raw(L, value);
    return is_plain || value.is_string();
  }

  void fill(lua_State* L, int copies, int table) {
    const int former = table + 1;
    lua_newtable(L);
    copy_entries(L, table, former);
    for_each_entry(L, former, [&] {
      if (lua_type(L, -1) > LUA_TTABLE || lua_type(L, -2) >= LUA_TTABLE) return;
      lua_pushvalue(L, -2);
      lua_pushnil(L);
      lua_rawset(L, table);
    });
    for (const RawField& field : fields_) {
      lua_settop(L, former);
      if (!push_scalar(L, field.key) || (!push_scalar(L, field.value) && field.value.type != Raw::table))
        continue;
      if (field.value.type == Raw::table && lua_rawgetp(L, copies, field.value.address()) == LUA_TNIL) {
        lua_copy(L, former + 1, -1);
        if (lua_rawget(L, former) != LUA_TTABLE) lua_newtable(L), lua_replace(L, -2);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, copies, field.value.address());
        if (!is_the_games(L)) queue_.push_back(field.value);
      }
      lua_rawset(L, table);
    }
  }

  /// For a table on top that the load has filled, or that is the library's.
  static bool is_the_games(lua_State* L) {
    const bool has_stamp_of_boot = Stamp::rank(Vm::of(L).stamps().of(lua_topointer(L, -1))) != 0;
    push_registry(L, Registry::named);
    lua_pushvalue(L, -2);
    const bool is_named = lua_rawget(L, -2) != LUA_TNIL;
    lua_pop(L, 2);
    return has_stamp_of_boot || is_named;
  }

  const Inspector& source_;
  std::vector<Raw> queue_, items_;
  std::vector<RawField> fields_;
};

}  // namespace

void carry_externals(Realm& from, Realm& to) {
  if (to.external_paths.empty()) return;
  const CollectorPause pause(from.L());
  const Inspector source(from.L());
  ScratchTable values(from.L());
  Raw table;
  protect(from.L(), [&](lua_State* L) {
    values.push(L);
    push_external_values(L);
    for (const std::string& path : to.external_paths) {
      raw_field(L, 2, path);
      set_raw_field(L, 1, path);
    }
    table = source.at(1);
  });
  DataCopier copier(source);
  protect(to.L(), [&](lua_State* L) {
    push_external_values(L);
    lua_newtable(L);
    copy_entries(L, 1, 2);
    copier.run(L, table);
    // What the running state does not have as external stays as boot made it.
    for (const std::string& path : to.external_paths) {
      raw_field(L, from.external_paths.contains(path) ? 2 : 1, path);
      set_raw_field(L, 1, path);
    }
    put_back_externals(L, 1);
  });
}

}  // namespace moonstate::detail
