#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

// A small game as data, and its Lua. Code says `$label` for a variable, so a rename or a move reaches each
// use.
namespace moonstate::test::property {

enum class Home : std::uint8_t { global, local, module, field };

struct Variable {
  std::string label;
  Home home;
  std::string name;
  /// Empty where boot does not set it.
  std::string initial;
};

struct Record {
  std::string id;
  /// Literals, by the labels of their fields.
  std::map<std::string, std::string> fields;
};

/// The content of `$items<suffix>`. Play holds one record and lowers its stock. No function writes a price.
struct Catalog {
  std::string suffix;
  bool is_keyed;
  std::string held_id;
  std::vector<Record> records;
};

/// A timer or a listener: a closure with a count of its own. `call` leads up to it, as `every(3, ` does.
struct Callback {
  std::string count, call, body;
};

struct Design {
  Variable& operator[](const std::string& label) {
    return *std::ranges::find(variables, label, &Variable::label);
  }

  int version = 1;
  /// Lua for the function that boot and play draw from, and for the key of a new timer.
  std::string draw, timer_key;
  std::vector<Variable> variables;
  std::vector<Catalog> catalogs;
  std::vector<Callback> timers, listeners;
  /// Each is the body of a function that `update`, or `observe`, calls.
  std::vector<std::string> steps, probes;
  /// What starts main.lua, and what ends it.
  std::string prologue, epilogue;
  /// What ends the constructor of units, and the function that starts the run.
  std::string birth, start;
  /// What the look-alike callback of each kind of unit adds.
  std::array<std::string, 3> bonuses = {"1", "2", "3"};
};

inline std::string with_names(Design& design, std::string code) {
  for (std::size_t at = 0; (at = code.find('$', at)) != std::string::npos;) {
    const std::size_t end = code.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789", at + 1);
    const Variable& variable = design[code.substr(at + 1, end - at - 1)];
    code.replace(at, end - at, (variable.home == Home::module ? "world." : "") + variable.name);
  }
  return code;
}

inline std::string code_of(const Record& record) {
  std::string code = "{ id = '" + record.id + "'";
  for (const auto& [field, literal] : record.fields) code += fmt::format(", ${} = {}", field, literal);
  return code + " }";
}

inline std::string code_of(const Callback& it) {
  return fmt::format("do\n  local {} = 0\n  {}function() {} end)\nend\n", it.count, it.call, it.body);
}

/// A function for each body, and a handler that calls them all.
inline std::string handler(const char* name, const char* parameter, const std::vector<std::string>& bodies) {
  std::string parts, calls;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    parts += fmt::format("local function {}_{}({}) {} end\n", name, i, parameter, bodies[i]);
    calls += fmt::format("  {}_{}({})\n", name, i, parameter);
  }
  return fmt::format("{}function {}({})\n{}end\n", parts, name, parameter, calls);
}

inline constexpr const char* chance_module = R"(local chance = {{}}
local roll_state, tag_state, last_id = 4711, 1, 0
function chance.roll(sides) roll_state = roll_state * 75 % 65537 return roll_state % sides + 1 end
function chance.tag() tag_state = tag_state * 171 % 30269 return 't' .. tag_state end
function chance.next_id() last_id = last_id + 1 return last_id end
function chance.terrain(size) local tiles = {{}} for i = 1, size do tiles[i] = {0}(9) end return tiles end
function chance.spawn(all, kind)
  local id = chance.next_id()
  all[id] = {{ id = id, kind = kind, hp = 100, x = {0}(50) }}
end
function chance.herd(kinds)
  local all = {{}}
  for _, kind in ipairs(kinds) do chance.spawn(all, kind) end
  return all
end
return chance
)";

inline constexpr const char* helpers = R"(local function listen(action) table.insert($listeners, action) end
local function every({}period, action) $timers[{}] = {{ period = period, age = 0, action = action }} end
local function find(all, key, value) for _, r in pairs(all) do if r[key] == value then return r end end end
)";

inline constexpr const char* units = R"(local Unit = {{}}
Unit.__index = Unit
local function skill(action) return {{ action = action }} end
function Unit.new(kind)
  local self = setmetatable({{}}, Unit)
  local function doubled(n) return n * 2 end
  if kind == 1 then self.skill = skill(function() return kind + {} end)
  elseif kind == 2 then self.skill = skill(function() return kind + {} end)
  else self.skill = skill(function() return kind + {} end) end
  {}
  return self
end
local function start_run() run_count = 1 {} end
)";

inline std::map<std::string, std::string> program_of(Design design) {
  for (const Catalog& catalog : design.catalogs) {
    std::string& code = design["items" + catalog.suffix].initial = "{\n";
    for (const Record& record : catalog.records)
      code += fmt::format("  {}{},\n", catalog.is_keyed ? record.id + " = " : "", code_of(record));
    code += "}";
  }
  const std::string first_line = "local chance = require 'lib.chance'\n";
  std::string world = first_line + "local world = {}\n";
  std::string script = first_line + design.prologue + "local world = require 'lib.world'\n";
  for (const Variable& it : design.variables) {
    if (it.initial.empty()) continue;
    // The module cannot see what a derived value reads.
    std::string& file = it.home == Home::module && !it.initial.starts_with('$') ? world : script;
    file += fmt::format("{}${} = {}\n", it.home == Home::local ? "local " : "", it.label, it.initial);
  }
  script += fmt::format(helpers, design.timer_key == "name" ? "name, " : "", design.timer_key);
  script +=
      fmt::format(units, design.bonuses[0], design.bonuses[1], design.bonuses[2], design.birth, design.start);
  for (const Callback& timer : design.timers) script += code_of(timer);
  for (const Callback& listener : design.listeners) script += code_of(listener);
  script += handler("update", "tick", design.steps) + handler("observe", "", design.probes) + design.epilogue;
  return {{"game.json", fmt::format("{{\"version\": {}}}\n", design.version)},
          {"lib/chance.lua", fmt::format(chance_module, design.draw)},
          {"lib/world.lua", with_names(design, world + "return world\n")},
          {"main.lua", with_names(design, script)}};
}

}  // namespace moonstate::test::property
