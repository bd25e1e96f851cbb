#pragma once

#include <array>

#include "design.hpp"
#include "dice.hpp"

// Makes a game. It prints labels and never names, so that a rename leaves no trace of the old name.
namespace moonstate::test::property {

/// Puts it in a global, a local or the module; or, with no initial value, makes it the name of a field.
inline void declare(Design& design, Dice& dice, const std::string& label, const std::string& initial = "") {
  design.variables.push_back(
      {label, initial.empty() ? Home::field : Home(dice.below(3)), dice.word(), initial});
}

inline void declare_shown(Design& design, Dice& dice, const std::string& label, const std::string& initial) {
  declare(design, dice, label, initial);
  design.probes.push_back(fmt::format("print('{0}', ${0})", label));
}

inline Record new_record(const std::string& suffix, Dice& dice) {
  return {dice.word(), {{"price" + suffix, dice.literal()}, {"stock" + suffix, dice.literal()}}};
}

/// Each number has its own shape, so that a new callback is no edit of one that has gone.
inline Callback new_callback(const Design& design, Dice& dice, const std::string& kind, std::size_t number) {
  constexpr std::array shapes = {"{0} = {0} + 1",
                                 "{0} = {0} * 2 + 1 $tally1 = $tally1 + 5",
                                 "if {0} < 50 then {0} = {0} + 7 end",
                                 "for i = 1, 3 do {0} = {0} + i end $tally2 = $tally2 + {0}",
                                 "{0} = math.max({0} + 2, 4)",
                                 "repeat {0} = {0} + 3 until {0} % 2 == 0"};
  const std::string count = dice.word();
  const std::string name = design.timer_key == "name" ? "'" + dice.word() + "', " : "";
  return {count, kind == "timer" ? fmt::format("every({}{}, ", name, dice.between(1, 3)) : "listen(",
          fmt::format(fmt::runtime(shapes.at(number)), count) +
              fmt::format(" print('{} {}', {})", kind, number, count)};
}

inline void add_content(Design& design, Dice& dice, const std::string& suffix) {
  declare_shown(design, dice, "rate" + suffix, dice.literal());
  declare_shown(design, dice, "derived" + suffix, "$rate" + suffix + " * 3");
  declare_shown(design, dice, "tally" + suffix, dice.literal());
  for (const char* table : {"items", "bag"}) declare(design, dice, table + suffix, "{}");
  for (const char* field : {"price", "stock"}) declare(design, dice, field + suffix);
  declare(design, dice, "held" + suffix, "false");
  Catalog& catalog = design.catalogs.emplace_back(Catalog{suffix, dice.one_in(3)});
  for (int left = dice.between(3, 4); left > 0; --left) catalog.records.push_back(new_record(suffix, dice));
  catalog.held_id = dice.pick(catalog.records).id;
  const std::string luck = dice.one_in(4) ? " + " + design.draw + "(6)" : "";
  for (const char* step :
       {"$tally{0} = $tally{0} + $rate{0}{2}",
        "if tick == 1 then $held{0} = find($items{0}, 'id', '{1}') end $held{0}.$stock{0} = "
        "$held{0}.$stock{0} - 1",
        "if tick % 3 == 1 then table.insert($bag{0}, {{ $price{0} = $held{0}.$price{0} + tick }}) end"})
    design.steps.push_back(fmt::format(fmt::runtime(step), suffix, catalog.held_id, luck));
  for (const char* probe :
       {"for k, r in pairs($items{0}) do print('items{0}', k, r.id, r.$price{0}, r.$stock{0}) end",
        "print('held{0}', $held{0}.$price{0}, $held{0} == find($items{0}, 'id', '{1}'))",
        "for i, item in ipairs($bag{0}) do print('bag{0}', i, item.$price{0}) end"})
    design.probes.push_back(fmt::format(fmt::runtime(probe), suffix, catalog.held_id));
}

inline void add_world(Design& design, Dice& dice) {
  declare_shown(design, dice, "secret", design.draw + "(1000)");
  declare(design, dice, "terrain", "chance.terrain(6)");
  declare(design, dice, "herd", "chance.herd { 'wolf', 'sheep', 'goat' }");
  declare(design, dice, "pet", "false");
  if (dice.one_in(2)) design.steps.emplace_back("if tick == 1 then $terrain[2] = 0 end");
  design.steps.emplace_back(
      "if tick == 1 then $pet = find($herd, 'kind', 'sheep') end $pet.hp = $pet.hp - 1");
  design.steps.emplace_back("if tick % 5 == 0 then chance.spawn($herd, 'rat') end");
  design.probes.emplace_back("print('terrain', table.concat($terrain, ' '))");
  design.probes.emplace_back("for id, c in pairs($herd) do print('herd', id, c.id, c.kind, c.hp, c.x) end");
  design.probes.emplace_back("print('pet', $pet.kind, $herd[$pet.id] == $pet)");
}

inline void add_callbacks(Design& design, Dice& dice) {
  for (const char* table : {"timers", "listeners"}) declare(design, dice, table, "{}");
  for (int left = dice.between(1, 3); left > 0; --left)
    design.timers.push_back(new_callback(design, dice, "timer", design.timers.size()));
  for (int left = dice.between(1, 3); left > 0; --left)
    design.listeners.push_back(new_callback(design, dice, "listener", design.listeners.size()));
  if (design.timer_key != "name" && dice.one_in(2))
    design.steps.emplace_back("if tick == 1 then every(4, function() print('timer of play', tick) end) end");
  if (dice.one_in(2))
    design.steps.emplace_back("if tick == 1 then listen(function() print('listener of play', tick) end) end");
  design.steps.emplace_back(
      "for _, t in pairs($timers) do t.age = t.age + 1 if t.age % t.period == 0 then t.action() end end");
  design.steps.emplace_back("for _, action in ipairs($listeners) do action() end");
}

inline void add_units(Design& design, Dice& dice) {
  declare(design, dice, "squad", "{}");
  design.steps.emplace_back("if tick == 1 then start_run() end table.insert($squad, Unit.new(tick % 3 + 1))");
  design.probes.emplace_back("for i, unit in ipairs($squad) do print('unit', i, unit.skill.action()) end");
}

inline constexpr const char* waiting_task = R"(local game = require '@moonstate/game'
function enter() for lap = 1, 100 do game.wait(3) $tally1 = $tally1 + $rate2 print('task', lap) end end
)";

inline Design generate(Dice& dice, bool has_task) {
  constexpr std::array timer_keys = {"#$timers + 1", "name", "chance.tag()"};
  Design design{.draw = dice.one_in(2) ? "math.random" : "chance.roll", .timer_key = dice.pick(timer_keys)};
  add_content(design, dice, "1");
  add_world(design, dice);
  add_content(design, dice, "2");
  add_callbacks(design, dice);
  add_units(design, dice);
  if (has_task) design.epilogue = waiting_task;
  return design;
}

}  // namespace moonstate::test::property
