#pragma once

#include "generate.hpp"

namespace moonstate::test::property {

/// A patch. Its right outcome is that of `model`, the old game with no save or load, once `effects` have run.
struct Revision {
  /// False if another edit has taken that.
  bool claim(const std::string& subject) { return claimed.insert(subject).second; }
  /// Has the model show the variable that `patched` has just gained. It is nil there until an effect sets it.
  void mirror_new_variable() {
    const Variable& added = patched.variables.back();
    model.variables.push_back({added.label, Home::global, added.name, ""});
    model.probes.push_back(patched.probes.back());
  }

  Design old, patched = old, model = old;
  /// Lua statements, one for each thing that should follow the patch.
  std::vector<std::string> effects;
  std::vector<std::string> descriptions;
  std::set<std::string> claimed;
};

// Each returns what it did, or nothing if it does not apply.
namespace edit {

inline std::string tune_constant(Revision& revision, Dice& dice) {
  const std::string suffix = dice.pick(revision.old.catalogs).suffix;
  if (!revision.claim("value of rate" + suffix)) return "";
  std::string& literal = revision.patched["rate" + suffix].initial;
  literal = dice.literal(literal);
  revision.effects.push_back(fmt::format("$rate{} = {}", suffix, literal));
  revision.effects.push_back(fmt::format("$derived{} = {} * 3", suffix, literal));
  return "tune rate" + suffix;
}

inline std::string change_starting_value(Revision& revision, Dice& dice) {
  Variable& tally = revision.patched["tally" + dice.pick(revision.old.catalogs).suffix];
  tally.initial = dice.literal(tally.initial);
  return "change the start of " + tally.label;
}

inline std::string add_constant(Revision& revision, Dice& dice) {
  const std::string label = fmt::format("added{}", revision.descriptions.size());
  declare_shown(revision.patched, dice, label, dice.literal());
  revision.mirror_new_variable();
  revision.effects.push_back(fmt::format("${} = {}", label, revision.patched[label].initial));
  return "add the constant " + label;
}

/// Tunes a record's price or stock, or gives it a new field.
inline std::string set_field(Revision& revision, Dice& dice) {
  Catalog& catalog = dice.pick(revision.patched.catalogs);
  Record& record = dice.pick(catalog.records);
  if (!revision.claim(record.id)) return "";
  const std::string lookup = fmt::format("find($items{}, 'id', '{}')", catalog.suffix, record.id);
  std::string field = dice.pick(record.fields).first;
  if (dice.one_in(3)) {
    field = fmt::format("added{}", revision.descriptions.size());
    declare(revision.patched, dice, field);
    revision.patched.probes.push_back(fmt::format("print('{1}', {0}.${1})", lookup, field));
    revision.mirror_new_variable();
  }
  const std::string& literal = record.fields[field] = dice.literal(record.fields[field]);
  const bool is_plays = field.starts_with("stock") && record.id == catalog.held_id;
  if (!is_plays) revision.effects.push_back(fmt::format("{}.${} = {}", lookup, field, literal));
  return fmt::format("{} {}.{}", is_plays ? "change the start of" : "set", record.id, field);
}

inline std::string add_record(Revision& revision, Dice& dice) {
  Catalog& catalog = dice.pick(revision.patched.catalogs);
  const Record record = new_record(catalog.suffix, dice);
  revision.claim(record.id);
  const int place = dice.below(catalog.records.size() + 1);
  catalog.records.insert(catalog.records.begin() + place, record);
  const char* effect = catalog.is_keyed ? "$items{0}.{1} = {2}"
                                        : "table.insert($items{0}, math.min({3}, #$items{0} + 1), {2})";
  revision.effects.push_back(
      fmt::format(fmt::runtime(effect), catalog.suffix, record.id, code_of(record), place + 1));
  return fmt::format("add {} to items{}", record.id, catalog.suffix);
}

inline std::string remove_unused_record(Revision& revision, Dice& dice) {
  Catalog& catalog = dice.pick(revision.patched.catalogs);
  const std::string id = dice.pick(catalog.records).id;
  if (id == catalog.held_id || !revision.claim(id)) return "";
  std::erase_if(catalog.records, [&](const Record& record) { return record.id == id; });
  const char* effect =
      catalog.is_keyed
          ? "$items{0}.{1} = nil"
          : "for i, r in ipairs($items{0}) do if r.id == '{1}' then table.remove($items{0}, i) end end";
  revision.effects.push_back(fmt::format(fmt::runtime(effect), catalog.suffix, id));
  return fmt::format("remove {} from items{}", id, catalog.suffix);
}

inline std::string reorder_content(Revision& revision, Dice& dice) {
  Catalog& catalog = dice.pick(revision.patched.catalogs);
  std::rotate(catalog.records.begin(), catalog.records.begin() + 1, catalog.records.end());
  if (!catalog.is_keyed)
    revision.effects.push_back(
        fmt::format("table.insert($items{0}, table.remove($items{0}, 1))", catalog.suffix));
  return "reorder items" + catalog.suffix;
}

inline std::string add_callback(Revision& revision, Dice& dice) {
  const std::string kind = dice.one_in(2) ? "timer" : "listener";
  const Callback callback = new_callback(revision.old, dice, kind, 3 + revision.descriptions.size());
  std::vector<Callback>& callbacks = kind == "timer" ? revision.patched.timers : revision.patched.listeners;
  callbacks.insert(callbacks.begin() + dice.below(callbacks.size() + 1), callback);
  revision.effects.push_back(code_of(callback));
  return "add a " + kind + (kind == "timer" ? " at " + revision.old.timer_key : "");
}

inline std::string remove_callback(Revision& revision, Dice& dice) {
  // A map with generated keys stays as saved, so it would hold a function that is gone: a rightful refusal.
  const bool is_timer = dice.one_in(2) && revision.old.timer_key != "chance.tag()";
  Callback& gone = dice.pick(is_timer ? revision.model.timers : revision.model.listeners);
  if (!revision.claim(gone.count)) return "";
  std::erase_if(is_timer ? revision.patched.timers : revision.patched.listeners,
                [&](const Callback& callback) { return callback.count == gone.count; });
  gone.body.insert(0, fmt::format("if {}_is_gone then return end ", gone.count));
  revision.effects.push_back(gone.count + "_is_gone = true");
  return is_timer ? "remove a timer at " + revision.old.timer_key : "remove a listener";
}

inline std::string draw_once_more(Revision& revision, Dice& dice) {
  const std::string calls = dice.one_in(3) ? "chance.next_id() chance.tag()" : revision.old.draw + "(6)";
  revision.patched.prologue += calls + "\n";
  return "one more " + calls;
}

inline std::string add_many_constants(Revision& revision, Dice& dice) {
  const bool are_globals = dice.one_in(2);
  std::string code;
  for (int i = 1000; i < 1300; ++i) code += fmt::format("K{0} = {0}.5{1} ", i, are_globals ? "" : ",");
  revision.patched.prologue.insert(0, are_globals ? code + "\n" : "local _ = { " + code + "}\n");
  return "add 300 constants";
}

inline std::string add_constructor_field(Revision& revision, Dice& dice) {
  const std::string field = fmt::format("born{}", revision.descriptions.size());
  const std::string value = dice.one_in(2) ? dice.literal() : "{ " + dice.literal() + " }";
  const std::string probe = fmt::format(
      "for _, unit in ipairs($squad) do print('{0}', type(unit.{0}) == 'table' and unit.{0}[1] or unit.{0}) "
      "end",
      field);
  revision.patched.birth += fmt::format("self.{} = {} ", field, value);
  revision.model.birth += fmt::format("if has_{0} then self.{0} = {1} end ", field, value);
  for (Design* design : {&revision.patched, &revision.model}) design->probes.push_back(probe);
  revision.effects.push_back(
      fmt::format("has_{0} = true for _, unit in ipairs($squad) do unit.{0} = {1} end", field, value));
  return "add the field " + field + " to a constructor";
}

inline std::string add_global_to_start(Revision& revision, Dice& dice) {
  const std::string name = fmt::format("begun{}", revision.descriptions.size());
  const std::string statement = fmt::format("{} = {} ", name, dice.literal());
  revision.patched.start += statement;
  revision.model.start += fmt::format("if has_{} then {}end ", name, statement);
  for (Design* design : {&revision.patched, &revision.model})
    design->probes.push_back(fmt::format("print('{0}', {0})", name));
  revision.effects.push_back(fmt::format("has_{} = true if run_count then {}end", name, statement));
  return "add the global " + name + " to a function that has run";
}

/// Each may get the number that another had, or come to use a helper.
inline std::string edit_look_alikes(Revision& revision, Dice& dice) {
  if (!revision.claim("look-alikes")) return "";
  const bool uses_helper = dice.one_in(2);
  for (std::size_t kind = 0; kind < revision.old.bonuses.size(); ++kind) {
    const std::string bonus =
        fmt::format(fmt::runtime(uses_helper ? "doubled({})" : "{}"), dice.between(1, 4));
    revision.patched.bonuses.at(kind) = bonus;
    revision.model.bonuses.at(kind) =
        fmt::format("(has_new_skills and {} or {})", bonus, revision.old.bonuses.at(kind));
  }
  revision.effects.emplace_back("has_new_skills = true");
  return uses_helper ? "have look-alike callbacks use a helper" : "tune look-alike callbacks";
}

inline constexpr std::array home_names = {"global", "local", "module", "field"};

// Nothing would tell what a variable was if it were both moved and renamed, so these two claim it.
inline std::string move_variable(Revision& revision, Dice& dice) {
  Variable& variable = revision.patched[dice.pick(revision.old.variables).label];
  if (variable.home == Home::field || !revision.claim(variable.label)) return "";
  const auto from = static_cast<std::size_t>(variable.home);
  const std::size_t to = (from + (dice.one_in(2) ? 1 : 2)) % 3;
  variable.home = static_cast<Home>(to);
  return fmt::format("move {} from {} to {}", variable.label, home_names.at(from), home_names.at(to));
}

inline std::string rename_variable(Revision& revision, Dice& dice) {
  Variable& variable = revision.patched[dice.pick(revision.old.variables).label];
  if (!revision.claim(variable.label)) return "";
  variable.name = dice.word();
  return fmt::format("rename {} ({})", variable.label,
                     home_names.at(static_cast<std::size_t>(variable.home)));
}

inline constexpr std::array all = {
    tune_constant,   change_starting_value, add_constant,        set_field,
    add_record,      remove_unused_record,  reorder_content,     add_callback,
    remove_callback, draw_once_more,        add_many_constants,  move_variable,
    rename_variable, add_constructor_field, add_global_to_start, edit_look_alikes};

}  // namespace edit

/// Takes up to three edits.
inline Revision revise(const Design& design, Dice& dice, int edit_count) {
  Revision revision{design};
  while (std::ssize(revision.descriptions) < edit_count) {
    const std::string description = dice.pick(edit::all)(revision, dice);
    if (!description.empty()) revision.descriptions.push_back(description);
  }
  if (edit_count > 0 && dice.one_in(2)) ++revision.patched.version;
  return revision;
}

}  // namespace moonstate::test::property
