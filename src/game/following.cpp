#include "game/following.hpp"

#include <fmt/ranges.h>

#include "apply/apply.hpp"
#include "script/bindings/host_values.hpp"

namespace moonstate::detail {
namespace {

enum TuningPart : lua_Integer { tuned_table = 1, tuned_key, saved_value, new_value };
constexpr lua_Integer tuning_parts = new_value;

/// The list of values is at 1. `first` is the number of those before this entry's.
bool is_as_saved(lua_State* L, lua_Integer first, const Plan::Tuning::Entry& entry) {
  const int top = lua_gettop(L);
  lua_rawgeti(L, 1, first + tuned_table);
  lua_rawgeti(L, 1, first + tuned_key);
  if (entry.key != Tag::meta) {
    lua_rawget(L, -2);
  } else if (lua_getmetatable(L, -2) == 0) {
    lua_pushnil(L);
  }
  lua_rawgeti(L, 1, first + saved_value);
  const bool are_both_nan = lua_rawequal(L, -1, -1) == 0 && lua_rawequal(L, -2, -2) == 0;
  const bool is_same = lua_rawequal(L, -1, -2) != 0 || are_both_nan;
  lua_settop(L, top);
  return is_same;
}

void set_entry(lua_State* L, lua_Integer first, const Plan::Tuning::Entry& entry, TuningPart value) {
  const int top = lua_gettop(L);
  for (const lua_Integer part : {tuned_table, tuned_key, value}) lua_rawgeti(L, 1, first + part);
  if (entry.key == Tag::meta) {
    lua_setmetatable(L, top + 1);
  } else {
    lua_rawset(L, top + 1);
  }
  lua_settop(L, top);
}

void report_followed(std::span<const Plan::Tuning> tunings, const std::vector<bool>& is_done,
                     LoadReport& report) {
  struct Line {
    std::vector<std::string_view> words;
    std::size_t more = 0;
  };
  std::map<std::string_view, Line> lines;
  for (std::size_t i = 0; i < tunings.size(); ++i) {
    if (!is_done[i]) continue;
    Line& line = lines[tunings[i].global];
    if (!tunings[i].words.empty()) line.words.push_back(tunings[i].words);
    line.more += tunings[i].words.empty() ? 1U : 0U;
  }
  for (const auto& [global, line] : lines) {
    report.followed.push_back(fmt::format(
        "{}: {}{}", global, fmt::join(line.words, "; "),
        line.more == 0 ? "" : fmt::format("{}{} more", line.words.empty() ? "" : "; ", line.more)));
  }
}

}  // namespace

void Following::hold(lua_State* L, Applier& applier, const Plan& plan, const Graph& baseline) {
  if (plan.tunings.empty()) return;
  lua_newtable(L);
  lua_Integer first = 0;
  for (const Plan::Tuning& tuning : plan.tunings) {
    for (const Plan::Tuning::Entry& entry : tuning.entries) {
      applier.push(Datum::of_node(tuning.table));
      if (entry.was.is_nil()) {
        applier.push_boots(baseline, entry.key);
      } else {
        applier.push(entry.key);
      }
      applier.push(entry.was);
      applier.push_boots(baseline, entry.now);
      for (lua_Integer part = tuning_parts; part > 0; --part)
        lua_rawseti(L, static_cast<int>(-1 - part), first + part);
      first += tuning_parts;
    }
  }
  values_ = handle_at(L, -1);
}

void Following::run(Realm& state, std::span<const Plan::Tuning> tunings, LoadReport& report) {
  if (tunings.empty()) return;
  std::vector<bool> is_done(tunings.size());
  std::vector<lua_Integer> firsts = {0};
  for (const Plan::Tuning& tuning : tunings)
    firsts.push_back(firsts.back() + tuning_parts * std::ssize(tuning.entries));
  std::vector<std::size_t> held;
  held.reserve(tunings.size());
  const auto work = [&](lua_State* L) {
    sweep_handles(L);
    for (std::size_t i = 0; i < tunings.size(); ++i) {
      const auto& entries = tunings[i].entries;
      const auto first_of = [&](const auto& entry) {
        return firsts[i] + tuning_parts * (&entry - entries.data());
      };
      is_done[i] = std::ranges::all_of(
          entries, [&](const auto& entry) { return is_as_saved(L, first_of(entry), entry); });
      if (!is_done[i]) continue;
      for (const auto& entry : entries) set_entry(L, first_of(entry), entry, new_value);
    }
    if (std::ranges::none_of(tunings, &Plan::Tuning::unless_held)) return;
    // A removed table that outlives a collection is held by something else, and so is its global again.
    lua_getmetatable(L, push_registry(L, Registry::objects));
    lua_setmetatable(L, 1);
    lua_gc(L, LUA_GCCOLLECT);
    for (std::size_t i = 0; i < tunings.size(); ++i, lua_settop(L, 1)) {
      if (!tunings[i].unless_held || lua_rawgeti(L, 1, firsts[i] + saved_value) == LUA_TNIL) continue;
      if (is_done[i]) set_entry(L, firsts[i], tunings[i].entries[0], saved_value);
      is_done[i] = false;
      held.push_back(i);
    }
  };
  push_value(state.L(), std::exchange(values_, {}));
  protect(state.L(), work, 1);
  for (const std::size_t i : held) {
    report.not_arrived.push_back(tunings[i].global +
                                 ": it is gone from the game, but the save still uses it");
    for (const Problem& problem : tunings[i].losses) report_dropped(report, problem);
  }
  report_followed(tunings, is_done, report);
}

}  // namespace moonstate::detail
