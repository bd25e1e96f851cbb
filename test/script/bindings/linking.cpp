#include <boost/test/unit_test.hpp>

#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

struct Named {
  std::string name = "nobody";
  std::string greet() const { return "I am " + name; }
};
struct Solid {
  int mass = 3;
  int weigh() const { return mass; }
};
struct Beast : Named, Solid {
  int id = 0;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(script_tests)

BOOST_AUTO_TEST_CASE(containers_and_optionals_hold_host_types) {
  using Groups = std::map<std::string, std::vector<Solid>>;
  Options options;
  options.bindings.type<Solid>("Solid").field("mass", &Solid::mass);
  options.bindings.function("make",
                            [] {
                              return Groups{{"a", {Solid{1}, Solid{2}}}};
                            })
      .function("last", [](const Groups& groups, std::optional<Solid> other) {
        return std::pair(other ? other : groups.at("a").back(), groups.size());
      });
  BOOST_TEST(Play(R"(local g = make() print(#g.a, last(g).mass, last(g, g.a[1]).mass)
    print(pcall(last, {a = {g.a[1], 5}})) print(pcall(last, {a = {x = 1}})))",
                  options)
                 .ticks(0) ==
             "2\t2\t1|false\tbad argument #1 to 'last' (Solid expected in it, got number)|"
             "false\tbad argument #1 to 'last' (a list expected)|");
}

BOOST_AUTO_TEST_CASE(pointers_go_by_id_and_have_their_base_classes) {
  std::map<int, Beast> monsters;
  monsters[1].id = 1;
  const auto find = [&](const nlohmann::json& id) { return monsters.contains(id) ? &monsters[id] : nullptr; };
  Options options;
  options.bindings.type<Solid>("Solid").method("weigh", &Solid::weigh);
  auto type = options.bindings.type<Beast>("Monster")
                  .inherits<Solid>()
                  .method("greet", &Beast::greet)
                  .field("name", &Beast::name);
  options.bindings.function("find", [&](int id) { return find(id); })
      .function("mass_of", [](const Solid* solid) { return solid == nullptr ? -1 : solid->mass; });
  const std::string script = R"(function enter() m = find(1) m.name = 'Orc' seen = {[m] = 'same'} end
    function update() print(m:greet(), m:weigh(), mass_of(m), mass_of(find(2)), seen[find(1)]) end)";
  BOOST_TEST(contains(error_of([&] { Play(script, options).bytes(); }), "found_by"));

  type.found_by([](const Beast& monster) { return monster.id; }, find);
  BOOST_TEST(promised(script, 1, options) == "I am Orc\t3\t3\t-1\tsame|");
  Play play(script, options);
  play.ticks(0);
  monsters.clear();
  BOOST_TEST(contains(error_of([&] { play.ticks(1); }), "the Monster 1 is gone"));
}

BOOST_AUTO_TEST_SUITE_END()
