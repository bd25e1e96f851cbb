// An engine with a Saver, played by its driver.
#include <fmt/format.h>

#include <utility>

#include "base/fail.hpp"
#include "saver/adoption.hpp"
#include "script/bindings/host_values.hpp"
#include "script/library/base_library.hpp"
#include "tools/player.hpp"

namespace moonstate::detail {
namespace {

/// One whose state and Saver are the host's.
class EnginePlayer : public Player {
 public:
  EnginePlayer(Saver* saver, Driver driver) : saver_(saver), driver_(std::move(driver)) {
    if (!driver_.post || !driver_.tick) fail("a Driver needs `post` and `tick`");
    if (saver != nullptr) adoption_ = saver->adoption().shared_from_this();
  }

  World& world() const override { return *adoption_; }
  const Program& program() const override { return *adoption_->program; }
  std::vector<Realm*> realms() const override { return {adoption_->state.get()}; }

  bool has_started() const override { return true; }
  bool is_at_rest() const override {
    return adoption_->ending == nullptr && !adoption_->is_busy && !is_running_;
  }
  void start() override {}
  LoadReport restore(const Snapshot& snapshot, const LoadOptions& options) override {
    LoadReport report = saver_->restore(snapshot, options);
    const Taping taping(world(), {});
    tell_of_load(report);
    return report;
  }
  void post(std::string event, Values arguments) override {
    posted_.push_back({std::move(event), std::move(arguments)});
  }
  void tick(const Values& extra) override {
    const Taping taping(world(), {.kind = HostCall::Kind::tick, .arguments = extra, .posted = posted_});
    ++world().progress.turn;
    ++world().tick;
    for (const Input& input : std::exchange(posted_, {})) {
      run([&](lua_State* L) {
        push_values(L, input.arguments);
        driver_.post(L, input.event);
      });
    }
    run([&](lua_State* L) {
      push_values(L, extra);
      driver_.tick(L, world().tick);
    });
    serve();
  }
  void finish_saves() override {}
  Snapshot snapshot() override { return saver_->capture(); }
  std::uint64_t checksum() override { return saver_->checksum(); }

  Moment checkpoint() override { return std::make_shared<Saver::Checkpoint>(saver_->checkpoint()); }
  void rollback(const Moment& moment) override {
    saver_->rollback(*static_cast<const Saver::Checkpoint*>(moment.get()));
    adoption_->requests.clear();
    posted_.clear();
  }
  std::size_t checkpoint_bytes() const override { return *adoption_->checkpoint_bytes; }

 protected:
  virtual void serve() {}
  virtual void report(const ScriptError& error) { throw error; }  // NOLINT(*-by-value*)

  void tell_of_load(const LoadReport& loaded) {
    if (driver_.loaded) run([&](lua_State* L) { driver_.loaded(L, loaded); });
  }

  template <typename Work>
  void run(Work work) {
    const auto push_work = [&](lua_State* L) {
      lua_pushcfunction(L, call_work<Work>);
      lua_pushlightuserdata(L, &work);
    };
    try {
      const std::shared_ptr<void> reset(nullptr, [this](void*) { is_running_ = false; });
      is_running_ = true;
      protect(saver_->adoption().L(), push_work, 0, 2);
      adoption_->runtime->call(1, 0);
    } catch (const ScriptError& error) {
      if (world().running_tape() != nullptr) world().tape->hear_error(error);
      report(error);
    }
  }

  Saver* saver_;
  std::shared_ptr<Adoption> adoption_;
  Driver driver_;

 private:
  template <typename Work>
  static int call_work(lua_State* L) {
    Work& work = *static_cast<Work*>(lua_touserdata(L, 1));
    lua_settop(L, 0);
    guarded(L, [&] { work(L); });
    return 0;
  }

  std::vector<Input> posted_;
  bool is_running_ = false;
};

/// One that makes its own state.
class OwnEnginePlayer final : public EnginePlayer {
 public:
  OwnEnginePlayer(const Source& source, Options options, const Driver& driver)
      : EnginePlayer(nullptr, driver),
        options_(std::move(options)),
        state_(driver.make_state ? driver.make_state() : nullptr, lua_close) {
    if (!state_ || !driver.boot) fail("a Driver needs `make_state` and `boot`");
    protect(state_.get(), [this](lua_State* L) { prepare(L); });
    SaverOptions own = driver.options ? driver.options(state_.get()) : SaverOptions();
    own.saves = options_.saves;
    own.stale_tasks = std::max(own.stale_tasks, options_.stale_tasks);
    own.missing = std::max(own.missing, options_.missing);
    saver_ = &own_saver_.emplace(state_.get(), source, std::move(own));
    adoption_ = saver_->adoption().shared_from_this();
    run([&](lua_State* L) { driver_.boot(L, *saver_, source); });
    saver_->end_boot();
    has_booted_ = true;
  }
  ~OwnEnginePlayer() override { let_go_of_tape(); }

  /// What boot prints is news only in a game that starts.
  void start() override {
    const Taping taping(world(), {});
    for (const std::string& line : lines_of_boot_) print(line);
  }
  void finish_saves() override { serve(); }

 private:
  void serve() override {
    for (const Served& served : saver_->serve(true)) {
      if (!served.error.empty() && options_.on_notice)
        options_.on_notice(fmt::format("the slot '{}': {}", served.slot, served.error));
      if (served.error.empty() && !served.is_save) tell_of_load(served.report);
    }
  }

  void report(const ScriptError& error) override {
    has_booted_&& options_.on_error ? options_.on_error(error) : EnginePlayer::report(error);
  }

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
    push_printed_line(L);
    guarded(L, [&] {
      static_cast<OwnEnginePlayer*>(lua_touserdata(L, lua_upvalueindex(1)))->print(text_at(L, -1));
    });
    return 0;
  }

  void print(std::string_view line) {
    if (!has_booted_) return void(lines_of_boot_.emplace_back(line));
    if (adoption_->runtime->is_muted) return;
    if (world().running_tape() != nullptr) world().tape->hear_print(line);
    options_.print ? options_.print(line) : fmt::print("{}\n", line);
  }

  Options options_;
  bool has_booted_ = false;
  std::vector<std::string> lines_of_boot_;
  std::unique_ptr<lua_State, void (*)(lua_State*)> state_;
  std::optional<Saver> own_saver_;
};

}  // namespace

std::unique_ptr<Player> make_engine_player(const Source& source, Options options, const Driver& driver) {
  return std::make_unique<OwnEnginePlayer>(source, std::move(options), driver);
}

std::unique_ptr<Player> Player::around(Saver& saver, Driver driver) {
  return std::make_unique<EnginePlayer>(&saver, std::move(driver));
}

}  // namespace moonstate::detail
