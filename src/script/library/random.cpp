#include "script/library/random.hpp"

#include <bit>
#include <charconv>

#include "base/fail.hpp"
#include "base/hash.hpp"

#include "script/runtime.hpp"

namespace moonstate::detail {

Random Random::seeded(std::uint64_t first, std::uint64_t second) {
  Random random{{first, 0xff, second, 0}};
  for (int i = 0; i < 16; ++i) random.next();
  return random;
}

Random Random::from_text(std::string_view text) {
  Random random;
  bool is_valid = text.size() == random.words.size() * hex_word_size;
  for (std::size_t i = 0; is_valid && i < random.words.size(); ++i) {
    const char* start = text.data() + i * hex_word_size;
    is_valid =
        std::from_chars(start, start + hex_word_size, random.words[i], 16).ptr == start + hex_word_size;
  }
  if (!is_valid) fail_invalid("`random` must be 64 hexadecimal digits");
  if (random.words == Random().words)
    fail_invalid("`random` is all zeros, from which the generator would give only zeros");
  return random;
}

std::string Random::to_text() const {
  std::string text;
  for (const std::uint64_t word : words) text += hex_word(word);
  return text;
}

std::uint64_t Random::next() {
  auto& [a, b, c, d] = words;
  const std::uint64_t result = std::rotl(b * 5, 7) * 9;
  const std::uint64_t shifted = b << 17;
  c ^= a;
  d ^= b;
  b ^= c;
  a ^= d;
  c ^= shifted;
  d = std::rotl(d, 45);
  return result;
}

int math_random(lua_State* L) {
  Runtime& runtime = Runtime::of(L);
  runtime.boot_notes.has_drawn = true;
  Random& random = runtime.world.random;
  std::uint64_t bits = random.next();
  const int count = lua_gettop(L);
  if (count > 2) return luaL_error(L, "wrong number of arguments");
  if (count == 0) {
    lua_pushnumber(L, static_cast<double>(bits >> 11) * 0x1p-53);
    return 1;
  }
  const lua_Integer low = count == 2 ? luaL_checkinteger(L, 1) : 1;
  const lua_Integer high = luaL_checkinteger(L, count);
  if (count == 2 || high != 0) {
    luaL_argcheck(L, low <= high, count, "interval is empty");
    const std::uint64_t span = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
    const std::uint64_t mask = span == 0 ? 0 : ~std::uint64_t{0} >> std::countl_zero(span);
    while ((bits &= mask) > span) bits = random.next();
    bits += static_cast<std::uint64_t>(low);
  }
  lua_pushinteger(L, static_cast<lua_Integer>(bits));
  return 1;
}

int math_randomseed(lua_State* L) {
  Random& random = Runtime::of(L).world.random;
  int is_integer = 0;
  lua_Integer first = lua_tointegerx(L, 1, &is_integer);
  if (lua_isnone(L, 1)) {
    first = static_cast<lua_Integer>(random.next());
  } else if (is_integer == 0) {
    first = std::bit_cast<lua_Integer>(luaL_checknumber(L, 1));
  }
  lua_Integer second = luaL_optinteger(L, 2, 0);
  if (BootNotes& notes = Runtime::of(L).boot_notes;
      notes.has_read_clock && !Runtime::of(L).counters->has_booted) {
    if (notes.seeds.size() < notes.seeds_used + 2)
      guarded(L, [&] { notes.seeds.insert(notes.seeds.end(), {first, second}); });
    first = notes.seeds[notes.seeds_used++];
    second = notes.seeds[notes.seeds_used++];
  }
  second ^= Runtime::of(L).boot_notes.variation;
  random = Random::seeded(static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(second));
  lua_pushinteger(L, first);
  lua_pushinteger(L, second);
  return 2;
}

}  // namespace moonstate::detail
