#include <ctime>
#include <moonstate/tools.hpp>
#include <utility>

#include "base/fail.hpp"
#include "game/runner.hpp"
#include "graph/path.hpp"
#include "tools/player.hpp"
#include "tools/scratch_slots.hpp"
#include "vm/protect.hpp"

namespace moonstate {
namespace {

using detail::fail;

/// A year, a day, an hour, a minute and a second: every field of a date differs.
constexpr lua_Integer clock_skew = (((lua_Integer{366} + 32) * 24 + 1) * 60 + 1) * 60 + 1;

int call_upvalue(lua_State* L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 1);
  return 1;
}

int skewed_reading(lua_State* L) {
  const bool reads_now = lua_isnoneornil(L, 1);
  call_upvalue(L);
  lua_pushinteger(L, reads_now ? clock_skew : 0);
  lua_arith(L, LUA_OPADD);
  return 1;
}

int skewed_date(lua_State* L) {
  const lua_Integer when = luaL_optinteger(L, 2, std::time(nullptr) + clock_skew);
  lua_settop(L, 1);
  lua_pushinteger(L, when);
  return call_upvalue(L);
}

/// Two runs within one second would otherwise agree on the time.
void skew_clock(lua_State* L) {
  if (lua_getglobal(L, "os") != LUA_TTABLE) return lua_pop(L, 1);
  for (const auto& [name, skewed] :
       {std::pair("time", &skewed_reading), {"clock", &skewed_reading}, {"date", &skewed_date}}) {
    lua_getfield(L, -1, name);
    lua_pushcclosure(L, skewed, 1);
    lua_setfield(L, -2, name);
  }
  lua_pop(L, 1);
}

/// One of the two runs.
class Run {
 public:
  Run(const Source& source, const std::function<Options(bool)>& make_options,
      const std::optional<Driver>& driver, bool is_twin)
      : source_(source), driver_(driver), make_options_(make_options), is_twin_(is_twin), game(make_game()) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// What `loaded()` prints is no part of play.
  void save_and_load() {
    const Snapshot saved = Snapshot::from_bytes(game->snapshot().to_bytes(limits_), limits_);
    const std::unique_ptr<detail::Player> old = std::exchange(game, make_game());
    // What scripts have yet to hear of their own saves is no part of one.
    if (old->game() != nullptr)
      game->game()->runner()->pending_saves = std::move(old->game()->runner()->pending_saves);
    game->restore(saved);
    lines.clear();
  }

 private:
  std::unique_ptr<detail::Player> make_game() {
    Options options = make_options_ ? make_options_(is_twin_) : Options();
    limits_ = options.limits;
    options.saves = slots_.folder();
    options.waits_for_saves = true;
    options.print = [this](std::string_view line) { lines.emplace_back(line); };
    // Two runs that fail alike would agree.
    options.on_error = [own = options.on_error](const ScriptError& error) {
      if (own) own(error);
      throw error;  // NOLINT(*-by-value*)
    };
    if (is_twin_) {
      options.on_new_state = [own = options.on_new_state](lua_State* L) {
        skew_clock(L);
        if (own) own(L);
      };
    }
    return detail::Player::make(source_, std::move(options), driver_);
  }

  const Source& source_;
  const std::optional<Driver>& driver_;
  const std::function<Options(bool)>& make_options_;
  bool is_twin_;
  detail::ScratchSlots slots_;
  Limits limits_;

 public:
  std::vector<std::string> lines;
  std::unique_ptr<detail::Player> game;
};

std::optional<Divergence> compare_output(Run& straight, Run& twin) {
  const auto [expected, got] = std::ranges::mismatch(straight.lines, twin.lines);
  if (expected != straight.lines.end() || got != twin.lines.end()) {
    const auto quote = [](auto line, const Run& run) {
      return line == run.lines.end() ? "nothing" : detail::spell_string(*line);
    };
    return Divergence{0,
                      fmt::format("the straight run printed {}, and the loaded one {}",
                                  quote(expected, straight), quote(got, twin)),
                      {}};
  }
  straight.lines.clear();
  twin.lines.clear();
  return std::nullopt;
}

std::optional<Divergence> compare_states(const Snapshot& straight, detail::Player& twin,
                                         std::string_view when) {
  const Snapshot loaded = twin.snapshot();
  std::vector<Change> changes = diff(straight, loaded);
  if (changes.empty() && straight.to_bytes() == loaded.to_bytes()) return std::nullopt;
  std::string first =
      changes.empty() ? order_note(straight, loaded) + "\n" : render(std::span(changes).first(1));
  if (first == "\n") first = "the same values are stored in another way\n";
  first.pop_back();
  return Divergence{0, fmt::format("{}, {}", when, first), std::move(changes)};
}

}  // namespace

std::optional<Divergence> verify(const Source& source, const VerifyOptions& options,
                                 const std::function<Options(bool)>& make_options) {
  if (options.ticks < 0 || options.every < 1)
    fail("verify needs 0 or more ticks, and a save every 1 or more");
  Run straight(source, make_options, options.driver, false);
  Run twin(source, make_options, options.driver, true);
  for (std::int64_t played = 0;; ++played) {
    const auto play = [&](detail::Player& game) {
      if (played != 0) {
        game.play_tick(options.input);
      } else if (options.start) {
        game.restore(*options.start);
      } else {
        game.start();
      }
    };
    play(*straight.game);
    const bool is_last = played == options.ticks || straight.game->has_ended();
    std::optional<Divergence> found;
    try {
      play(*twin.game);
      found = compare_output(straight, twin);
      if (!found && (played % options.every == 0 || is_last)) {
        const Snapshot expected = straight.game->snapshot();
        found = compare_states(expected, *twin.game, "after playing it");
        if (!found) twin.save_and_load();
        if (!found) found = compare_states(expected, *twin.game, "right after a load");
      }
    } catch (const Error& error) {
      found = {0, error.what(), {}};
    }
    if (found) found->tick = straight.game->current_tick();
    if (options.on_progress) options.on_progress(played);
    if (found || is_last) return found;
  }
}

}  // namespace moonstate
