#include <moonstate/detail/lua.hpp>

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

BOOST_AUTO_TEST_CASE(no_integer_is_cut_to_fit) {
  enum class Small : std::uint8_t {};
  enum class Large : std::int64_t {};
  Options options;
  options.bindings.function("small", [](Small n) { return n; })
      .function("large", [](Large n) { return n; })
      .function("rows", [](const std::map<std::string, std::vector<std::uint8_t>>& rows) { return rows; })
      .function("huge", [] { return std::vector{UINT64_MAX}; });
  Play play("", options);
  const State state = play.game.top();
  BOOST_TEST(state.inspect("small(255), large(math.mininteger), rows {a = {1, 2.0}}, rows {}") ==
             "255, -9223372036854775808, {a = {1, 2}}, {}");
  for (const auto& [code, cause] : std::map<std::string, std::string>{
           {"small(256)", "from 0 to 255"},
           {"rows {a = {256}}", "bad argument #1 to 'rows' (integer from 0 to 255 expected, got 256)"},
           {"rows {a = {1.5}}", "got 1.5"},
           {"rows {a = {true}}", "got boolean"},
           {"rows {{1}}", "string keys"},
           {"huge()", "18446744073709551615 is too large"}}) {
    BOOST_TEST(contains(error_of([&, &text = code] { state.inspect(text); }), cause));
  }
  BOOST_TEST(contains(error_of([] { Value(2.5).as<int>(); }), "got 2.5"));
}

BOOST_AUTO_TEST_CASE(a_table_that_a_copy_would_alter_comes_as_a_handle) {
  Play play(R"(local part = {1} plain, twice, object = {{1}}, {part, part}, {setmetatable({hp = 3}, {})}
    chain = {} for _ = 1, 60 do chain = {chain, chain} end)");
  State state = play.game.top();
  BOOST_TEST(state.get("plain").is_data());
  BOOST_TEST(state.get("object").as<nlohmann::json>().dump() == R"([{"hp":3}])");
  BOOST_TEST(contains(error_of([&] { state.get("chain").as<nlohmann::json>(); }), "too many references"));
  for (const char* name : {"twice", "object"}) state.set(name, state.get(name));
  BOOST_TEST(state.inspect("twice[1] == twice[2], getmetatable(object[1])") == "true, {}");
}

BOOST_AUTO_TEST_CASE(bindings_that_cannot_work_are_refused_at_once) {
  Options namesakes;
  namesakes.bindings.type<Vector>("FastList");
  BOOST_TEST(contains(error_of([&] { Play("", namesakes); }), "two C++ types are bound as 'FastList'"));
  Options pointer = with_vectors();
  pointer.bindings.module("@engine/math").function("aim", [](int, const int*) {});
  BOOST_TEST(contains(error_of([&] { Play("", pointer); }), "argument #2 of the binding '@engine/math.aim'"));
}

BOOST_AUTO_TEST_CASE(a_function_may_have_the_name_of_its_type) {
  Options options = with_vectors();
  options.bindings.function("Vector", [](double x) { return Vector{x}; }).function("math.abs", [] {
    return std::optional(std::pair(1, 2));
  });
  BOOST_TEST(
      promised(R"(function enter() t = {Vector, Vector(-3), Vector(0).length, _G['math.abs'], math.abs} end
    function update() print(t[1](2).x, t[3](t[2]), t[5](-7), t[4]()) end)",
               1, options) == "2.0\t3.0\t7\t1\t2|");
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
