#include "base/fail.hpp"
#include "saver/adoption.hpp"
#include "script/bindings/host_values.hpp"
#include "tools/player.hpp"

namespace moonstate::detail {
namespace {

class EnginePlayer final : public Player {
 public:
  EnginePlayer(const Source& source, Options options, const Driver& driver)
      : options_(std::move(options)),
        driver_(driver),
        state_(driver.make_state ? driver.make_state() : nullptr, lua_close) {
    if (!state_ || !driver.boot || !driver.post || !driver.tick)
      fail("a Driver needs `make_state`, `boot`, `post` and `tick`");
    protect(state_.get(), [this](lua_State* L) { prepare(L); });
    SaverOptions own = driver.options ? driver.options(state_.get()) : SaverOptions();
    own.saves = options_.saves;
    own.stale_tasks = std::max(own.stale_tasks, options_.stale_tasks);
    own.missing = std::max(own.missing, options_.missing);
    saver_.emplace(state_.get(), source, std::move(own));
    // What boot prints is news only in a game that starts.
    run([&](lua_State* L) { driver_.boot(L, saver(), source); });
    saver().end_boot();
  }

  void start() override {
    if (std::exchange(has_started_, true)) return;
    for (const std::string& line : std::exchange(lines_of_boot_, {})) print(line);
  }

  LoadReport restore(const Snapshot& snapshot) override {
    has_started_ = true;
    LoadReport report = saver().restore(snapshot);
    if (driver_.loaded) run([&](lua_State* L) { driver_.loaded(L, report); });
    return report;
  }

  void post(const std::string& event, const Values& arguments) override {
    start();
    run([&](lua_State* L) {
      push_values(L, arguments);
      driver_.post(L, event);
    });
  }

  void tick(const Values& extra) override {
    start();
    const std::int64_t number = ++saver().adoption().tick;
    run([&](lua_State* L) {
      push_values(L, extra);
      driver_.tick(L, number);
    });
    finish_saves();
  }

  void finish_saves() override {
    for (const Served& served : saver().serve(true)) {
      if (!served.error.empty() && options_.on_notice)
        options_.on_notice(fmt::format("the slot '{}': {}", served.slot, served.error));
      if (served.error.empty() && !served.is_save && driver_.loaded)
        run([&](lua_State* L) { driver_.loaded(L, served.report); });
    }
  }

  std::int64_t current_tick() const override { return saver_.value().adoption().tick; }
  Snapshot snapshot() override { return saver().capture(); }
  std::uint64_t checksum() override { return saver().checksum(); }
  double tick_rate() const override { return saver_.value().adoption().program->manifest().tick_rate; }

 private:
  Saver& saver() { return saver_.value(); }

  void prepare(lua_State* L) {
    lua_pushlightuserdata(L, this);
    lua_pushcclosure(L, print_values, 1);
    lua_setglobal(L, "print");
    if (lua_getglobal(L, LUA_MATHLIBNAME) == LUA_TTABLE &&
        lua_getfield(L, -1, "randomseed") == LUA_TFUNCTION) {
      lua_pushinteger(L, options_.seed);
      lua_call(L, 1, 0);
    }
    if (options_.on_new_state) options_.on_new_state(L);
  }

  static int print_values(lua_State* L) {
    const int count = lua_gettop(L);
    luaL_Buffer line;
    luaL_buffinit(L, &line);
    for (int i = 1; i <= count; ++i) {
      if (i > 1) luaL_addchar(&line, '\t');
      luaL_tolstring(L, i, nullptr);
      luaL_addvalue(&line);
    }
    luaL_pushresult(&line);
    guarded(L, [&] {
      static_cast<EnginePlayer*>(lua_touserdata(L, lua_upvalueindex(1)))->print(text_at(L, -1));
    });
    return 0;
  }

  void print(std::string_view line) {
    if (!has_started_) return void(lines_of_boot_.emplace_back(line));
    options_.print ? options_.print(line) : fmt::print("{}\n", line);
  }

  template <typename Work>
  void run(Work work) {
    try {
      protect(state_.get(), work);
    } catch (const Error& error) {
      if (!options_.on_error || !has_started_) throw ScriptError(error.what(), "");
      options_.on_error(ScriptError(error.what(), ""));
    }
  }

  Options options_;
  Driver driver_;
  bool has_started_ = false;
  std::vector<std::string> lines_of_boot_;
  std::unique_ptr<lua_State, void (*)(lua_State*)> state_;
  std::optional<Saver> saver_;
};

}  // namespace

std::unique_ptr<Player> make_engine_player(const Source& source, Options options, const Driver& driver) {
  return std::make_unique<EnginePlayer>(source, std::move(options), driver);
}

}  // namespace moonstate::detail
