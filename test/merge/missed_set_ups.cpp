#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

namespace {

const std::string unit_class = "Unit = {} Unit.__index = Unit ";

}  // namespace

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(objects_get_a_constructors_new_literals_each_with_its_own_table) {
  BOOST_TEST(
      report_of_patch({{"main.lua", unit_class + R"(SPEED = 4
    function Unit.new() local self = setmetatable({hp = 1}, Unit) «¦self.pace = SPEED * 2 self.trail = {{x = -1}}» return self end
    function enter() a, b = Unit.new(), Unit.new() end
    function update() «¦print(a.pace, b.trail[1].x, a.trail ~= b.trail, a.trail[1] ~= b.trail[1])» end)"}}) ==
      "followed the patch in main.a and 1 more: given trail, as main.lua:2 now sets it|"
      "followed the patch in main.a and 1 more: given pace, as main.lua:2 now sets it|8\t-1\ttrue\ttrue|");
}

BOOST_AUTO_TEST_CASE(a_subclass_gets_what_a_method_that_its_parents_init_calls_sets) {
  BOOST_TEST(after_patch(unit_class + R"(Boss = setmetatable({}, Unit) Boss.__index = Boss
    function Unit:init() self.hp = 1 self:reset() end
    function Unit:reset() «¦self.armour = 2» end
    function enter() boss = setmetatable({}, Boss) boss:init() end
    function update() «¦print(boss.armour, rawget(Boss, 'armour'))» end)") == "2\tnil|");
}

BOOST_AUTO_TEST_CASE(a_plain_table_gets_a_field_only_from_the_constructor_that_made_it) {
  BOOST_TEST(after_patch(R"(
    local function bat() return {kind = 'bat', hp = 1«¦, flies = true»} end
    local function rat() return {kind = 'rat', hp = 1} end
    local function point() return {x = 0, y = 0«¦, z = 0»} end
    local function hero() return {x = 0, y = 0, name = 'Wren'} end
    function enter() all = {bat(), rat(), point(), hero()} end
    function update() «¦for _, each in ipairs(all) do print(each.flies, each.z) end» end)") ==
             "true\tnil|nil\tnil|nil\t0|nil\tnil|");
}

BOOST_AUTO_TEST_CASE(what_has_not_run_or_was_removed_by_play_is_not_given) {
  const std::string maker = unit_class +
                            "function Unit.new() return setmetatable({hp = 1, shield = 3}, Unit) end "
                            "function enter() u = Unit.new() u.shield = nil end ";
  BOOST_TEST(after_patch(maker + "function Unit:poison() self.hp = 0 «¦self.is_ill = true» end function "
                                 "update() print(u.is_ill, u.shield) end") == "nil\tnil|");
  BOOST_TEST(after_patch(maker + "«¦function Unit.boss() return setmetatable({crown = true}, Unit) end» "
                                 "function update() print(u.crown) end") == "nil|");
  BOOST_TEST(
      after_patch("function lose() lost = 1 «¦is_over = true» end function update() print(is_over) end") ==
      "nil|");
  BOOST_TEST(after_patch("function enter() «¦before = 1» game.wait(5) «¦after = 2» end function update() "
                         "print(before, after) end") == "1\tnil|");
}

BOOST_AUTO_TEST_CASE(a_variable_of_a_function_that_has_run_is_given) {
  BOOST_TEST(after_patch(R"(«¦local laps»
    local function start() gold = 3 «¦time, laps = 0, 1» end
    function update(tick) if not gold then start() end «¦print(time + 1, laps)» end)") == "1\t1|");
  BOOST_TEST(after_patch(
                 "function enter() stats = {«¦kills = 0»} end function update() «¦print(stats.kills)» end") ==
             "0|");
}

BOOST_AUTO_TEST_CASE(a_computed_field_is_reported_or_refused_until_something_sets_it) {
  const auto game = [](const std::string& use) {
    return unit_class +
           "function Unit:init(n) self.hp = n «¦self.most = n * 2» end function enter() u = setmetatable({}, "
           "Unit) u:init(4) end " +
           use;
  };
  BOOST_TEST(after_patch(game("function update() «¦print(u.most or 0)» end")) ==
             "did not follow the patch in main.u: most is nil, since main.lua:1 has not run for it|0|");
  const std::string failing = game("function update() «¦local most = u.most print(most + 1)» end");
  BOOST_TEST(contains(after_patch(failing),
                      "for _, object in ipairs(game.instances(Unit)) do object.most = ... end"));
  const std::string mend = "for _, unit in ipairs(game.instances(Unit)) do unit.most = unit.hp * 2 end";
  BOOST_TEST(after_patch(failing + "«¦ function loaded() " + mend + " end»") == "9|");
  BOOST_TEST(
      after_patch(Files{{"main.lua", failing},
                        {"game.json", R"({"version": «1¦2»})"},
                        {"migrations/2.lua", "«return function() end¦return function() " + mend + " end»"}})
          .ends_with("|9|"));
}

BOOST_AUTO_TEST_CASE(a_table_that_its_constructor_fills_is_computed) {
  BOOST_TEST(contains(after_patch(unit_class + R"(
    function Unit:init() self.hp = 1 «¦self.bag = {} table.insert(self.bag, 'rope')» end
    function enter() u = setmetatable({}, Unit) u:init() end function update() «¦print(#u.bag)» end)"),
                      "the save lacks bag"));
}

BOOST_AUTO_TEST_CASE(a_new_field_never_hides_plays_value_under_a_former_name) {
  BOOST_TEST(contains(after_patch(unit_class + R"(
    function Unit:init() self.name = 'a' «self.gold = 0¦self.coins = 0 self.age = 'new'» end
    function enter() u = setmetatable({}, Unit) u:init() «u.gold = 70¦» end function update() «¦u.coins = u.coins + 1» end)"),
                      R"(put ".gold": ".coins")"));
}

BOOST_AUTO_TEST_CASE(instances_are_those_in_the_games_reach_oldest_first) {
  BOOST_TEST(promised(unit_class + R"(Boss = setmetatable({}, {__index = Unit}) Boss.__index = Boss
    local function unit(n, class) return setmetatable({n = n}, class or Unit) end
    function enter()
      local waiting, captured = unit(1), unit(2, Boss)
      unit(3)
      keys, get = {[unit(4)] = true}, function() return captured end
      game.wait(5)
      return waiting
    end
    function update() for _, each in ipairs(game.instances(Unit)) do print(each.n) end print(#game.instances(Boss)) end)",
                      1) == "1|2|4|1|");
}

BOOST_AUTO_TEST_CASE(game_shared_gets_what_enter_now_sets_under_a_menu_too) {
  Files files = {{"game.json", R"({"start": "town"})"},
                 {"states/town/main.lua",
                  "function enter() game.shared.gold = 1 «¦game.shared.steps = 0» game.push('menu') end"},
                 {"states/menu/main.lua", "function update() «¦print(game.shared.steps + 1)» end"}};
  Play old(version_of(files, false)), patched(version_of(files, true));
  old.ticks(1);
  patched.load(old.bytes());
  BOOST_TEST(patched.ticks(1) == "1|");
}

BOOST_AUTO_TEST_CASE(a_field_that_only_a_module_yet_to_run_reads_is_given) {
  BOOST_TEST(after_patch(Files{{"main.lua",
                                "function enter() hero = {hp = 1«¦, mana = 4»} end function update(tick) if "
                                "tick > 1 then require 'lib.spells' end end"},
                               {"lib/spells.lua", "«¦print(hero.mana + 1)»"}}) == "5|");
}

BOOST_AUTO_TEST_CASE(a_handler_that_only_seems_to_run_a_set_up_does_not_stand_in_for_it) {
  const std::string game = unit_class + R"(
    function Unit.new() local unit = setmetatable({}, Unit) unit:refresh() return unit end
    function Unit:refresh() self.fall = 0 «¦self.least = 5» end
    utils = {} function utils.print() return Unit.new() end function utils.insert() hero:refresh() end
    function enter() hero = Unit.new() end
    function update() table.insert({}, 1) «¦print(hero.least)» end )";
  for (const char* handler :
       {"", "function loaded() table.insert({}, 1) end", "function loaded() spare = Unit.new() end"})
    BOOST_TEST(after_patch(game + handler) == "5|");
}

BOOST_AUTO_TEST_CASE(a_field_that_is_now_made_of_another_class_refuses_the_load) {
  const auto outcome = [](const std::string& made, const std::string& more = "") {
    return after_patch(unit_class + R"(Bolt = {} Bolt.__index = Bolt function Bolt:strike() print('zap') end
      function Unit.new() local unit = setmetatable({}, Unit) unit.bolt = «)" +
                       made + R"(¦setmetatable({n = 2}, Bolt)» return unit end
      function Unit:act() «¦self.bolt:strike()» end
      function enter() hero = Unit.new() end
      function update() hero:act() end )" +
                       more);
  };
  BOOST_TEST(contains(outcome("{path = 'bolt.png'}"),
                      "main.hero: bolt is not what main.lua:2 now makes: it lacks the method strike"));
  BOOST_TEST(outcome("setmetatable({}, Bolt)") == "zap|");
  BOOST_TEST(outcome("{}", "«¦function loaded() hero.bolt = setmetatable({}, Bolt) end»") == "zap|");
}

BOOST_AUTO_TEST_CASE(
    a_default_never_takes_the_place_of_a_value_of_plays_that_has_changed_its_name_or_its_form) {
  for (const std::string script :
       {"function enter() hero = {«gold¦coins» = 50} end function update() hero.«gold¦coins» = "
        "hero.«gold¦coins» + 1 end "
        "function info() return {gold = 1} end",
        "function enter() hero = {«gold = 50¦purse = {coins = 50}»} end "
        "function update() hero.«gold¦purse.coins» = hero.«gold¦purse.coins» + 1 end",
        "function enter() hero = {«gold = 50¦purse = {gold = 50}»} end "
        "function update() hero.«gold¦purse.gold» = hero.«gold¦purse.gold» + 1 end",
        "function enter() hero = {«gold = {coins = 50}¦purse = 50»} end "
        "function update() hero.«gold.coins¦purse» = hero.«gold.coins¦purse» + 1 end",
        "«gold = 50¦purse = {coins = 50}» function update() «gold¦purse.coins» = «gold¦purse.coins» + 1 end",
        "«gold = {coins = 50}¦purse = 50» function update() «gold.coins¦purse» = «gold.coins¦purse» + 1 "
        "end"}) {
    const std::string outcome = after_patch(script);
    BOOST_TEST(contains(outcome, "gold is play's and is gone from the game"), script << "\n" << outcome);
  }
}

BOOST_AUTO_TEST_CASE(a_field_of_plays_that_is_now_sought_elsewhere_refuses_the_load) {
  BOOST_TEST(contains(
      after_patch("party = {} function enter() party.hero = {«xp = 0¦»} «¦party.xp = 0» end "
                  "function update() party«.hero¦».xp = party«.hero¦».xp + 1 print(party«.hero¦».xp) end"),
      "the save lacks xp, which has moved"));
  BOOST_TEST(contains(
      after_patch(
          "world = {tax = 1«, met = false¦»} «¦flags = {}» function update() «world¦flags».met = true end"),
      "main.world.met is play's and is gone from the game, whose functions now use flags.met"));
  BOOST_TEST(contains(after_patch("quests = {{id = 'a'}} «¦done = {}» function update() local quest = "
                                  "quests[1] «quest.done¦done[quest.id]» = true end"),
                      "whose functions now use the variable done"));
  BOOST_TEST(contains(
      after_patch(
          "world = {«fame = 0¦»} local function new() local self = {hp = 1} «¦self.fame = 0» return self end "
          "function enter() hero = new() end function update() «world¦hero».fame = «world¦hero».fame + 1 "
          "end"),
      "now use hero.fame"));
  BOOST_TEST(contains(after_patch("quest = {«done = false¦status = 'open'»} function update() quest.«done = "
                                  "true¦status = 'done'» end"),
                      "now use status"));
  BOOST_TEST(
      after_patch("world = {tax = 1«, met = false¦»} function update() print(world.met) world.met = true end")
          .ends_with("true|"));
}

BOOST_AUTO_TEST_CASE(a_refusal_names_what_still_holds_a_stand_in_after_the_migrations) {
  Files files = {
      {"lib/goods.lua", "return {{id = 'tea'}«, {id = 'rum'}¦»}"},
      {"main.lua",
       "local goods = require 'lib.goods' "
       "function enter() local spare = goods[2] bag = {spare} timer = {function() return spare end} end"}};
  const std::string save = Play(version_of(files, false)).bytes();
  files.insert({{"game.json", R"({"version": 2})"},
                {"migrations/2.lua", "return function(globals) globals.bag = {} end"}});
  BOOST_TEST(contains(error_of([&] { Play(version_of(files, true)).load(save); }),
                      "main.timer[1].<upvalue spare> still holds"));
}

BOOST_AUTO_TEST_CASE(what_lasts_only_until_a_timer_changes_it_is_not_given) {
  const auto after_fade = [](const std::string& start, const std::string& fade) {
    return after_patch(unit_class + R"(function later(callback) end function on(event, callback) end
      function Unit.new() return setmetatable({hp = 1«¦, busy = )" +
                       start + R"(»}, Unit) end
      function Unit:show() «¦)" +
                       fade + R"(» end
      «¦function Unit:wake() self.busy = false end»
      function enter() unit = Unit.new() end
      function update() «¦print(unit.busy and 'busy' or 'idle')» end)");
  };
  const std::string left = "busy is nil, since main.lua:2 has not run for it|idle|";
  BOOST_TEST(contains(after_fade("{}", "self.busy = {} later(function() self.busy = nil end)"), left));
  BOOST_TEST(contains(after_fade("{}", "pending = function() self.busy = nil end"), left));
  BOOST_TEST(contains(after_fade("true", "self.busy = true later(function() self:wake() end)"), left));
  BOOST_TEST(contains(after_fade("1", "self.busy = 1 later(self, {busy = 0})"), "changes later"));
  BOOST_TEST(
      contains(after_fade("'in'", "self.busy = 'in' local function done() self.busy = 'out' end later(done)"),
               "the save lacks busy, which main.lua:2 now sets and main.lua:3 changes later"));
  BOOST_TEST(after_fade("true", "later(function() self.busy = false end)") == "busy|");
  BOOST_TEST(after_fade("true", "self.busy = true on('bomb', function() self.busy = false end)") == "busy|");
}

BOOST_AUTO_TEST_CASE(the_fix_for_a_computed_field_reaches_a_class_that_is_a_local) {
  const std::string pet = R"(local Pet = {} Pet.__index = Pet
    function Pet.new(hp) return setmetatable({hp = hp«¦, most = hp * 2»}, Pet) end
    function Pet:heal() «¦self.hp = math.min(self.hp + 1, self.most)» end )";
  BOOST_TEST(contains(
      after_patch({{"lib/pet.lua", pet + "return Pet"},
                   {"main.lua", "local Pet = require 'lib.pet' function enter() pet = Pet.new(1) end"}}),
      "game.instances((require \"lib.pet\"))"));
  BOOST_TEST(contains(after_patch(pet + "function enter() pet = Pet.new(1) end"),
                      "in a function of main.lua that this calls"));
}

BOOST_AUTO_TEST_CASE(the_constants_of_math_are_given_as_literals) {
  BOOST_TEST(after_patch(unit_class + R"(
    function Unit.new() return setmetatable({hp = 1«¦, least = -math.huge, turn = 2 * math.pi, most = math.maxinteger»}, Unit) end
    function enter() unit = Unit.new() end
    function update() «¦print(unit.least < -1e308, unit.turn / 2 == math.pi, unit.most + 1 == math.mininteger)» end)") ==
             "true\ttrue\ttrue|");
}

BOOST_AUTO_TEST_CASE(a_class_that_has_yet_to_be_required_fails_on_no_other_class) {
  BOOST_TEST(contains(
      after_patch(
          {{"lib/guard.lua",
            "local Guard = {} function Guard:greet() return self.props.line end return Guard"},
           {"main.lua",
            unit_class +
                R"(function Unit.new(node) return setmetatable({hp = 1«¦, props = node.props»}, Unit) end
    function enter() unit = Unit.new {} end
    function update() print(«'ok'¦unit.props or 'ok'») end)"}}),
      "props is nil, since main.lua:1 has not run for it|ok|"));
}

BOOST_AUTO_TEST_CASE(a_first_read_of_an_old_field_gives_it_to_no_object_that_lacks_it) {
  BOOST_TEST(after_patch(R"(function new_bag() return {gold = 5, key = true} end
    function spend(item) bag[item] = nil end
    function enter() bag = new_bag() spend('key') end
    function update() «¦print(bag.key)» end)") == "nil|");
}

BOOST_AUTO_TEST_SUITE_END()
