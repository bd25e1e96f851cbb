#include "vm/layout/cursor.hpp"

#include <array>

#include "vm/layout/structs.hpp"
#include "vm/raw.hpp"

namespace moonstate::detail {
namespace {

constexpr std::size_t most_record_keys = 32;

void store(lua54::TaggedValue& slot, std::uint64_t bits, std::uint8_t tag) {
  slot.bits = bits;
  slot.tag = tag;
}

/// Even the collection that a lack of memory forces would clear such a table.
bool may_be_weak(const lua54::Table& table) {
  return table.metatable != nullptr && (table.metatable->flags & lua54::lacks_mode) == 0;
}

bool is_before(const lua54::String* a, const lua54::String* b) {
  // A string ends in a zero byte, so even an empty one has a first.
  const auto first = [](const lua54::String* key) {
    return *reinterpret_cast<const unsigned char*>(key + 1);
  };
  return first(a) != first(b) ? first(a) < first(b) : lua54::text_of(a) < lua54::text_of(b);
}

}  // namespace

bool push_record_cursor(lua_State* L) {
  const lua54::Table& record = *lua54::object_in<lua54::Table>(lua54::slot_at(L, 1)->bits);
  const std::size_t size = std::size_t{1} << record.entries_log2;
  if (record.array_limit != 0 || size > most_record_keys || may_be_weak(record)) return false;
  std::array<const lua54::String*, most_record_keys> keys;  // NOLINT(*-member-init): filled as it is read
  std::size_t count = 0;
  for (const lua54::Entry* entry = record.entries; entry != record.entries + size; ++entry) {
    if (lua54::is_nil_tag(entry->value_tag)) continue;
    if (entry->key_tag != Raw::short_string) return false;
    const auto* key = lua54::object_in<const lua54::String>(entry->key_bits);
    std::size_t place = count++;
    for (; place != 0 && is_before(key, keys[place - 1]); --place) keys[place] = keys[place - 1];
    keys[place] = key;
  }
  if (count == 0) return false;

  // A step of the collector could free those keys, so the slow way serves while one is due.
  constexpr std::ptrdiff_t most_bytes =
      sizeof(lua54::Table) + sizeof(lua54::TaggedValue) * 2 * most_record_keys;
  if (lua54::thread_of(L)->global->debt > -most_bytes) return false;
  lua_createtable(L, static_cast<int>(count + cursor_keys), 0);
  lua54::Table& cursor = *lua54::object_in<lua54::Table>(lua54::slot_at(L, -1)->bits);
  store(cursor.array[cursor_table - 1], reinterpret_cast<std::uintptr_t>(&record), Raw::table);
  store(cursor.array[cursor_at - 1], cursor_keys - 1, Raw::integer);
  store(cursor.array[cursor_end - 1], cursor_keys + count, Raw::integer);
  for (std::size_t i = 0; i < count; ++i)
    store(cursor.array[cursor_keys - 1 + i], reinterpret_cast<std::uintptr_t>(keys[i]), Raw::short_string);
  return true;
}

int step_intact_cursor(lua_State* L) {
  lua54::Thread& thread = *lua54::thread_of(L);
  const lua54::TaggedValue* state = lua54::slot_at(L, 1);
  if (state >= thread.top || state->tag != Raw::table) return 0;
  const lua54::Table& cursor = *lua54::object_in<lua54::Table>(state->bits);
  lua54::TaggedValue* fields = cursor.array;
  if (cursor.array_limit < cursor_keys || fields[cursor_table - 1].tag != Raw::table ||
      fields[cursor_at - 1].tag != Raw::integer || fields[cursor_end - 1].tag != Raw::integer)
    return 0;
  const std::uint64_t at = fields[cursor_at - 1].bits;
  if (at >= cursor.array_limit) return 0;
  const lua54::TaggedValue& key = fields[at];
  lua54::TaggedValue* pushed = thread.top;
  if (lua54::is_nil_tag(key.tag)) {
    if (at + 1 != fields[cursor_end - 1].bits) return 0;
    (thread.top++)->tag = Raw::nil;
    return 1;
  }
  store(pushed[0], fields[cursor_table - 1].bits, Raw::table);
  store(pushed[1], key.bits, key.tag);
  store(pushed[2], key.bits, key.tag);
  thread.top += 3;
  if (lua_rawget(L, -3) == LUA_TNIL) {
    thread.top = pushed;
    return 0;
  }
  ++fields[cursor_at - 1].bits;
  return 2;
}

}  // namespace moonstate::detail
