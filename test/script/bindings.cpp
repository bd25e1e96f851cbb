#include <lua.hpp>

#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

struct Vector {
  double x = 0;
  double length() const { return std::abs(x); }
};

Options with_vectors() {
  Options options;
  options.bindings.module("@engine/math").function("vector", [](double x) { return Vector{x}; });
  options.bindings.type<Vector>("Vector")
      .field("x", &Vector::x)
      .method("length", &Vector::length)
      .method("__add", [](const Vector& a, const Vector& b) { return Vector{a.x + b.x}; })
      .saved([](const Vector& v) { return v.x; }, [](const nlohmann::json& x) { return Vector{x}; });
  return options;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(script_tests)

BOOST_AUTO_TEST_CASE(arguments_are_checked_and_results_converted) {
  Options options;
  options.bindings.function(
      "mix", [](std::uint8_t n, const std::string& s, std::optional<bool> b, const std::vector<int>& list) {
        return std::tuple(n + list.size(), s + "!", b);
      });
  Play play("print(mix(1, 'a', nil, {4, 5})) print(pcall(mix, 256)) print(pcall(mix, 1, {}))", options);
  BOOST_TEST(play.ticks(0) ==
             "3\ta!\tnil|false\tbad argument #1 to 'mix' (integer from 0 to 255 expected, got "
             "number)|false\tbad argument #2 to 'mix' (string expected, got table)|");
}

BOOST_AUTO_TEST_CASE(an_exception_becomes_an_error_and_skips_no_destructor) {
  const auto witness = std::make_shared<int>();
  Options options;
  options.bindings.function("risky", [&](bool is_standard) {
    const std::shared_ptr<int> held = witness;  // NOLINT(*-unnecessary-copy-*)
    if (is_standard) throw std::runtime_error("no device");
    throw 1;  // NOLINT(*-exception-baseclass)
  });
  BOOST_TEST(
      contains(Play("print(pcall(function() risky(true) end)) print(pcall(risky, false))", options).ticks(0),
               "main.lua:1: no device|false"));
  BOOST_TEST(witness.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(host_types_keep_their_identity) {
  BOOST_TEST(promised(R"(local vector = require('@engine/math').vector local origin = vector(1)
    function enter() a = vector(-2) b, c = a, origin end
    function update() b.x, c.x = b.x - 1, c.x + 1 print((a + origin):length(), rawequal(a, b), a.x) end)",
                      2, with_vectors()) == "1.0\ttrue\t-3.0|1.0\ttrue\t-4.0|");
}

BOOST_AUTO_TEST_CASE(a_handle_that_boot_made_is_saved_though_play_never_changed_it) {
  Options options = with_vectors();
  double last_id = 0;
  options.bindings.function("spawn", [&] { return Vector{++last_id}; });
  Play play("local door = spawn() function update() print(door.x) end", options);
  play.load(play.bytes());
  BOOST_TEST(play.ticks(1) == "1.0|");
}

BOOST_AUTO_TEST_CASE(what_the_hook_registers_is_saved_by_name) {
  Options options;
  options.on_new_state = [](lua_State* L) {
    const lua_CFunction seven = [](lua_State* inner) {
      lua_pushinteger(inner, 7);
      return 1;
    };
    lua_register(L, "seven", seven);
  };
  BOOST_TEST(promised("function enter() t = {seven} end function update() print(t[1]()) end", 1, options) ==
             "7|");
}

BOOST_AUTO_TEST_CASE(fastlists_compute_and_save_exactly) {
  BOOST_TEST(promised(R"(local F = require '@moonstate/fastlist'
    local function show(list) return table.concat(list:to_table(), ' ') end
    function enter()
      a, odd = F.linspace(0, 2, 3), F.from {-0.0, 0.1, 1e300}
      game.wait() a:append(3) a[1] = 4 a:mul(2) game.wait()
      print(show(-a / 2 + 1), show(10 - a:slice(2, -2)), show(a:clamp(3, 6):lerp(F.zeros(4), 0.5):floor()), #a:concat(a), a[5])
      print(a:min(), a:max(), a:sum(), a:dot(a), show(odd), select(2, pcall(a.add, a, odd)))
      for i, x in ipairs(odd) do last = i end print(last)
    end)",
                      2) ==
             "-3.0 0.0 -1.0 -2.0\t8.0 6.0\t3.0 1.0 2.0 3.0\t8\tnil|2.0\t8.0\t20.0\t120.0\t-0.0 0.1 "
             "1e+300\tthe lengths of the lists differ: 4 and 3|3|");
  BOOST_TEST(Play("a = require('@moonstate/fastlist').zeros(100000)").game.snapshot().to_text().size() <
             210000U);
}

BOOST_AUTO_TEST_SUITE_END()
