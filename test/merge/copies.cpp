#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

namespace {

const std::string copiers = R"(
  function shallow(from) local to = {} for k, v in pairs(from) do to[k] = v end return to end
  function deep(from)
    local to = {} for k, v in pairs(from) do to[k] = type(v) == 'table' and deep(v) or v end return to
  end
)";

/// Its foes are copies of these records, and their `hp` has changed by the time of the save.
std::string foes(const std::string& records, const std::string& copier, const std::string& shown) {
  return fmt::format(R"({} kinds = {{{}}}
    function enter() foes = {{}} for i, kind in ipairs(kinds) do foes[i] = {}(kind) foes[i].hp = kind.hp - i end end
    function update() for _, foe in ipairs(foes) do print(foe.hp«¦, {}») end end)",
                     copiers, records, copier, shown);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(a_copy_gets_the_new_field_of_its_own_record) {
  BOOST_TEST(after_patch(foes("{name = 'orc', hp = 5«¦, armour = 2»}, {name = 'rat', hp = 5«¦, armour = 1»}, "
                              "{name = 'bat', hp = 5}",
                              "shallow", "foe.armour")) == "4\t2|3\t1|2\tnil|");
  BOOST_TEST(after_patch(foes("{hp = 5, stats = {might = 1, pace = 2«¦, luck = 3»}}, {hp = 5, stats = {might "
                              "= 4, pace = 2«¦, luck = 7»}}",
                              "deep", "foe.stats.luck")) == "4\t3|3\t7|");
}

BOOST_AUTO_TEST_CASE(a_shallow_copy_shares_its_records_new_table) {
  BOOST_TEST(after_patch(foes("{name = 'orc', hp = 5, tags = {}«¦, loot = {}»}", "shallow",
                              "foe.loot == kinds[1].loot")) == "4\ttrue|");
}

BOOST_AUTO_TEST_CASE(a_copy_whose_new_field_is_in_doubt_is_refused_or_reported) {
  const std::string twins = "{name = 'orc', hp = 5«¦, armour = 2»}, {name = 'orc', hp = 9«¦, armour = 1»}";
  BOOST_TEST(contains(after_patch(foes(twins, "shallow", "foe.armour + 1")),
                      "main.foes[1] and 1 more: the save lacks armour"));
  BOOST_TEST(contains(after_patch(foes(twins, "shallow", "foe.armour or 0")),
                      "armour is nil, though a copy of main.kinds[1] would now have it|4\t0|7\t0|"));
  BOOST_TEST(contains(after_patch(foes("{name = 'orc', hp = 5«¦, loot = {}»}", "deep", "#foe.loot")),
                      "the save lacks loot"));
}

BOOST_AUTO_TEST_CASE(a_migration_may_give_a_copy_what_it_lacks) {
  const auto migrated = [](const std::string& body) {
    return after_patch({{"main.lua", foes("{name = 'orc', hp = 5«¦, loot = {}»}", "deep", "#foe.loot")},
                        {"game.json", R"({"version": «1¦2»})"},
                        {"migrations/2.lua", "return function(g) " + body + " end"}});
  };
  BOOST_TEST(contains(migrated("g.foes[1].loot = {'key'}"), "4\t1|"));
  BOOST_TEST(contains(migrated(""), "the save lacks loot"));
}

BOOST_AUTO_TEST_CASE(a_copy_gets_the_new_field_of_a_module_that_play_required) {
  BOOST_TEST(after_patch({{"lib/orc.lua", "return {kind = {name = 'orc', hp = 5«¦, armour = 2»}}"},
                          {"main.lua", copiers + "function enter() foe = shallow(require('lib.orc').kind) "
                                                 "end function update() «¦print(foe.armour + 1)» end"}}) ==
             "3|");
}

BOOST_AUTO_TEST_CASE(a_table_that_may_be_no_copy_gets_nothing_and_is_reported) {
  BOOST_TEST(contains(after_patch(R"(kind = {name = 'orc', hp = 5«¦, armour = 2»}
    function enter() foe = {name = kind.name, hp = kind.hp} end
    function update() «¦print(kind.armour + 1, foe.armour)» end)"),
                      "would now have it|3\tnil|"));
  BOOST_TEST(contains(after_patch(R"(cost = {wood = 1, stone = 2, clay = 1«¦, iron = 3»}
    function enter() stock = {} for kind in pairs(cost) do stock[kind] = 0 end end
    function update() «¦print(cost.iron + 1, stock.iron)» end)"),
                      "would now have it|4\tnil|"));
}

BOOST_AUTO_TEST_CASE(a_table_that_shares_no_value_with_a_record_is_given_none) {
  BOOST_TEST(contains(after_patch(R"(prices = {wood = 2, stone = 3, iron = 5«¦, gold = 50»}
    function enter() stock = {} for kind in pairs(prices) do stock[kind] = 0 end end
    function update() stock.wood, stock.stone, stock.iron = 1, 2, 3 «¦print(stock.gold or 0)» end)"),
                      "would now have it|0|"));
}

BOOST_AUTO_TEST_CASE(a_table_that_names_a_part_of_a_record_is_no_copy_of_it) {
  BOOST_TEST(after_patch(R"(rat = {name = 'rat', hp = 5, pace = 2«¦, loot = {'tail'}, solid = true»}
    function enter() foe = {kind = rat, name = rat.name, hp = rat.hp} end
    function update() «¦print(foe.kind.loot[1], foe['sol' .. 'id'])» end)")
                 .ends_with("|tail\tnil|"));
}

BOOST_AUTO_TEST_CASE(a_copy_is_known_among_records_of_very_many_shapes) {
  BOOST_TEST(after_patch(copiers + R"(kinds = {}
    for i = 1, 100 do
      kinds[i] = {id = 'k' .. i, hp = i, ['own' .. i] = true«¦, armour = i»}
      kinds[-i] = {art = 'a' .. i, hp = i, ['own' .. i] = true«¦, armour = -i»}
    end
    function enter()
      foes = {}
      for i = 1, 100 do foes[i], foes[-i] = shallow(kinds[i]), shallow(kinds[-i]) foes[i].x = 0 end
    end
    function update()
      local right = 0
      for i, foe in pairs(foes) do right = right + (foe['arm' .. 'our'] == i and 1 or 0) end
      print(right)
    end)") == "200|");
}

BOOST_AUTO_TEST_CASE(a_copy_is_known_after_it_has_lost_a_key_and_in_a_pool_and_by_its_parts) {
  BOOST_TEST(
      after_patch(
          copiers +
          R"(chest = {id = 'chest', w = 2, locked = true, options = {music = true«¦, noise = 3»}«¦, weight = 4»}
    pool = {{}}
    function enter() own = deep(chest) own.locked = nil for k, v in pairs(chest) do pool[1][k] = v end end
    function update() print(own['wei' .. 'ght'], own.options['noi' .. 'se'], pool[1]['wei' .. 'ght']) end)") ==
      "4\t3\t4|");
}

BOOST_AUTO_TEST_CASE(a_copy_takes_no_value_that_its_making_would_have_changed) {
  BOOST_TEST(contains(
      after_patch(copiers +
                  R"(defaults, orc = {hp = 1, pace = 1«¦, armour = 2»}, {name = 'orc', hp = 5«¦, armour = 7»}
    function enter() foe = shallow(defaults) for k, v in pairs(orc) do foe[k] = v end end
    function update() foe.hp = foe.hp - 1 «¦print(foe.armour + 1)» end)"),
      "the save lacks armour"));
  BOOST_TEST(contains(after_patch(copiers + R"(orc = {name = 'orc', hp = 5«¦, armour = 7»}
    function spawn(level) local foe = shallow(orc) «¦foe.armour = foe.armour * level» return foe end
    function enter() foe = spawn(10) end)"),
                      "the save lacks armour"));
}

BOOST_AUTO_TEST_SUITE_END()
