#include <ctime>
#include <moonstate/tools.hpp>
#include <utility>

#include "base/fail.hpp"
#include "game/runner.hpp"
#include "tools/checks/trial.hpp"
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

/// The run that is saved and loaded.
class Twin {
 public:
  Twin(const Source& source, const VerifyOptions& options, const std::function<Options(bool)>& make_options)
      : source_(source), options_(options), make_options_(make_options), game(make_game()) {}

  void save_and_load() {
    const Snapshot saved = Snapshot::from_bytes((*game)->snapshot().to_bytes(game->limits), game->limits);
    const std::unique_ptr<detail::Trial> old = std::exchange(game, make_game());
    // What scripts have yet to hear of their own saves is no part of one.
    if ((*old)->game() != nullptr)
      (*game)->game()->runner()->pending_saves = std::move((*old)->game()->runner()->pending_saves);
    (*game)->begin(saved, (*old)->turn());
  }

  void draw() const {
    if ((*game)->game() == nullptr) fail("only a Game has `State::draw`");
    for (const std::string& name : (*game)->has_ended() ? std::vector<std::string>() : options_.draws)
      (*game)->game()->top().draw(name);
  }

 private:
  std::unique_ptr<detail::Trial> make_game() {
    Options options = make_options_ ? make_options_(true) : Options();
    options.on_new_state = [own = options.on_new_state](lua_State* L) {
      skew_clock(L);
      if (own) own(L);
    };
    return std::make_unique<detail::Trial>(source_, std::move(options), options_, options_.input, false,
                                           &slots_);
  }

  const Source& source_;
  const VerifyOptions& options_;
  const std::function<Options(bool)>& make_options_;
  detail::ScratchSlots slots_;

 public:
  std::unique_ptr<detail::Trial> game;
};

std::optional<Divergence> try_twin(Twin& twin, const Snapshot& expected, bool draws) {
  if (auto found = detail::compare_states(expected, (*twin.game)->snapshot(), "after playing it"))
    return found;
  if (draws) {
    twin.draw();
    if (auto found = detail::compare_states(expected, (*twin.game)->snapshot(), "after a draw")) return found;
  }
  twin.save_and_load();
  return detail::compare_states(expected, (*twin.game)->snapshot(), "right after a load");
}

}  // namespace

std::optional<Divergence>(verify)(const Source& source, const VerifyOptions& options,
                                  const std::function<Options(bool)>& make_options) {
  detail::Trial straight(source, make_options ? make_options(false) : Options(), options, options.input);
  straight->on_note = options.on_note;
  Twin twin(source, options, make_options);
  for (std::int64_t played = 0;; ++played) {
    played == 0 ? straight.begin() : straight->play_turn();
    const bool is_last = played == options.ticks || straight->has_ended();
    std::optional<Divergence> found;
    try {
      played == 0 ? twin.game->begin() : (*twin.game)->play_turn();
      found = detail::compare_output(straight.printed(), twin.game->printed(), "the straight run",
                                     "the loaded one");
      if (!found && (played % options.every == 0 || is_last))
        found = try_twin(twin, straight->snapshot(), !options.draws.empty());
    } catch (const Error& error) {
      found = {0, error.what(), {}};
    }
    if (found) found->tick = straight->turn();
    if (options.on_progress) options.on_progress(played);
    if (found || is_last) return found;
  }
}

}  // namespace moonstate
