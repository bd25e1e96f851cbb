#include <clocale>

#include "support/checks.hpp"
#include "support/plain_lua.hpp"
#include "support/random_values.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(json_tests)

BOOST_AUTO_TEST_CASE(random_graphs_round_trip_and_give_the_same_bytes_in_any_order) {
  const PlainLua lua;
  lua.run(random_values);
  for (int seed = 1; seed <= 400; ++seed) {
    const Snapshot snapshot = lua.capture(fmt::format("original = build({}, 1) return original", seed));
    const std::string text = snapshot.to_text();
    const std::string shuffled = lua.capture(fmt::format("return build({}, 2)", seed)).to_text();
    // The order decides `#` of a table with holes.
    if (text.starts_with("{\n  \"format\": 1") && shuffled.starts_with("{\n  \"format\": 1"))
      BOOST_TEST_REQUIRE(text == shuffled);
    lua.restore_as("copy", Snapshot::from_bytes(seed % 2 == 0 ? snapshot.to_bytes() : snapshot.to_text()));
    BOOST_TEST_REQUIRE(lua.holds("same(original, copy)"), "seed " << seed);
  }
}

BOOST_AUTO_TEST_CASE(whole_floats_come_back_after_a_tool_has_dropped_their_points) {
  const PlainLua lua;
  lua.run(random_values);
  for (int seed = 1; seed <= 100; ++seed) {
    const Snapshot snapshot =
        lua.capture(fmt::format("return {{build({}, 1), {{n = 3, x = 1.0}}, {{n = 4.0}}}}", seed));
    std::string text = snapshot.to_text();
    for (const std::string_view end : {".0,", ".0\n"}) {
      for (std::size_t at = 0; (at = text.find(end, at)) != std::string::npos;) text.erase(at, 2);
    }
    BOOST_TEST_REQUIRE(contains(text, "\"floats\": [1,"));
    BOOST_TEST_REQUIRE(Snapshot::from_bytes(text).to_text() == snapshot.to_text());
  }
}

BOOST_AUTO_TEST_CASE(plain_data_looks_plain) {
  const auto document = nlohmann::json::parse(
      value_of("local l = {1, 2} return {a = l, b = l, o = setmetatable({hp = 3}, {}), ['$x'] = 1}")
          .to_text());
  BOOST_TEST(document["value"]["a"] == nlohmann::json({1, 2}));
  BOOST_TEST(document["value"]["o"]["hp"] == 3);
  BOOST_TEST(document["value"]["$$x"] == 1);
}

BOOST_AUTO_TEST_CASE(a_deep_chain_is_flattened) {
  const PlainLua lua;
  const Snapshot chain = lua.capture("local t for i = 1, 200000 do t = {next = t, i} end return t");
  lua.restore_as("t", Snapshot::from_bytes(chain.to_bytes()));
  BOOST_TEST(lua.holds(
      "(function() for i = 200000, 1, -1 do assert(t[1] == i) t = t.next end return t == nil end)()"));
  BOOST_TEST(contains(error_of([] {
                        Snapshot::from_bytes(R"({"format":1,"value":)" + std::string(5000, '[') +
                                             std::string(5000, ']') + "}");
                      }),
                      "nest"));
}

BOOST_AUTO_TEST_CASE(a_decimal_comma_changes_nothing) {
  const Snapshot snapshot = value_of("return {1.5, [2.25] = 1e-7}");
  const std::string bytes = snapshot.to_bytes();
  // NOLINTBEGIN(concurrency-mt-unsafe)
  BOOST_TEST_REQUIRE(std::setlocale(LC_ALL, "de_DE.UTF-8") != nullptr, "./dev test makes this locale");
  const PlainLua lua;
  lua.restore_as("t", Snapshot::from_bytes(bytes));
  const std::string again = lua.capture("return t").to_bytes();
  const std::string point = std::localeconv()->decimal_point;
  std::setlocale(LC_ALL, "C");
  // NOLINTEND(concurrency-mt-unsafe)
  BOOST_TEST(point == ",");
  BOOST_TEST(again == bytes);
}

BOOST_AUTO_TEST_CASE(every_cut_and_every_flipped_bit_is_refused_or_harmless) {
  const std::string bytes = value_of("return {name = 'Wren', hp = 18, bag = {'rope', 2.5}}").to_bytes();
  for (std::size_t size = 0; size < bytes.size(); ++size)
    BOOST_TEST(!error_of([&] { Snapshot::from_bytes(bytes.substr(0, size)); }).empty());
  for (std::size_t bit = 0; bit < bytes.size() * 8; ++bit) {
    std::string damaged = bytes;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    error_of([&] { BOOST_TEST(Snapshot::from_bytes(damaged).to_bytes() == bytes); });
  }
}

BOOST_AUTO_TEST_CASE(text_reads_as_people_keep_it) {
  const Snapshot snapshot = value_of("local t = {2.0} return {a = t, b = t}");
  std::string text =
      "\xef\xbb\xbf\r\n" + nlohmann::json::parse(snapshot.to_text()).dump(1, '\t') + "\r\n\r\n";
  BOOST_TEST(Snapshot::from_bytes(text).to_bytes() == snapshot.to_bytes());
}

BOOST_AUTO_TEST_CASE(what_is_wrong_is_named) {
  for (const auto& [text, cause] : std::map<std::string, std::string>{
           {R"({"format":4,"value":1})", "format 4"},
           {R"({"format":1,"value":{"$ref":9}})", "9"},
           {R"({"format":1,"value":{"$oops":1}})", "$oops"},
           {R"({"format":1,"value":{"a":1,"a":2}})", "twice"},
           {R"({"format":1,"value":{"$pairs":[[{"$id":1},1],[{"$ref":1},2]]}})", "twice"},
           {R"({"format":1,"value":{"$items":[5,6],"$pairs":[[2,7]]}})", "twice"},
           {R"({"format":1,"value":{"$thread":"suspended","$native":[1]}})", "`$native` must be a string"},
           {R"({"format":1,"value":{"$id":1,"$name":{"$ref":1}}})", "`$name` must be a string"},
           {R"({"format":1,"value":{"$fn":null}})", "`$fn` must be a string"},
           {R"({"format":1,"value":1,"floats":[1,"44586/"]})", "`floats` is garbled"},
           {R"({"format":1,"value":1,"$items":["a"]})", "member of the document"},
           {R"({"format":1,"value":1,"$pairs":[["deep",1]]})", "member of the document"},
           {R"({"value":1})", "format"},
           {"", "empty"}}) {
    BOOST_TEST(contains(error_of([&bytes = text] { Snapshot::from_bytes(bytes); }), cause));
  }
}

BOOST_AUTO_TEST_CASE(an_object_is_of_one_kind) {
  const std::array kinds = {"$name", "$fn", "$native", "$type", "$cell", "$thread"};
  for (std::size_t first = 0; first < kinds.size(); ++first) {
    for (std::size_t second = first + 1; second < kinds.size(); ++second) {
      const std::string text =
          fmt::format(R"({{"format":1,"value":{{"{}":"a","x":1,"{}":"b"}}}})", kinds[second], kinds[first]);
      BOOST_TEST(contains(error_of([&] { Snapshot::from_bytes(text); }),
                          fmt::format("both a `{}` and a `{}`", kinds[first], kinds[second])));
    }
  }
}

BOOST_AUTO_TEST_CASE(the_size_limit_is_the_same_on_both_sides) {
  const Snapshot snapshot = value_of("return ('x'):rep(5000)");
  const std::string bytes = snapshot.to_bytes();
  for (std::size_t limit = 5000; limit < 5040; ++limit) {
    const bool saves = error_of([&] { snapshot.to_bytes({.save_bytes = limit}); }).empty();
    BOOST_TEST(saves == error_of([&] { Snapshot::from_bytes(bytes, {.save_bytes = limit}); }).empty());
    BOOST_TEST(saves == (limit >= 5024));
  }
}

BOOST_AUTO_TEST_SUITE_END()
