#pragma once

#include "design.hpp"
#include "support/own_engine.hpp"

namespace moonstate::test::property {

enum class Engine : std::uint8_t { game, saver, saver_without_begin_load };

/// Runs a design from its start, or from a save. Calls return what was printed, and throw a script's error.
class Host {
 public:
  Host(Engine engine, const Design& design, std::int64_t seed, const Snapshot* save = nullptr) {
    if (engine == Engine::game) {
      Game& game = play_.emplace(Source::memory(program_of(design)), Options{.seed = seed}).game;
      if (save == nullptr) game.start();
      if (save != nullptr) report = game.restore(*save);
      return;
    }
    const std::string set_up = fmt::format(
        "print = say package.searchers[2] = function(name) return search((name:gsub('%.', '/'))) end "
        "math.randomseed({})",
        seed);
    support::OwnEngine::Setup setup{
        .bind = [&](lua_State* L) { static_cast<void>(luaL_dostring(L, set_up.c_str())); }};
    if (save != nullptr && engine == Engine::saver)
      setup.before_boot = [&](Saver& it) { it.begin_load(*save); };
    own_ = std::make_unique<support::OwnEngine>(program_of(design), setup);
    if (save != nullptr) report = saver().restore(*save);
  }

  std::string play(int tick) { return play_ ? play_->ticks(1) : run(fmt::format("update({})", tick)); }
  std::string call(const std::string& function) {
    if (!play_) return run(function + "()");
    play_->game.top().dispatch(function);
    return play_->ticks(0);
  }
  Snapshot save() { return play_ ? Snapshot::from_bytes(play_->bytes()) : own_->save(); }

  LoadReport report;

 private:
  Saver& saver() { return own_->saver.value(); }
  std::string run(const std::string& code) {
    std::string said = own_->run(code);
    if (!said.empty() && !said.ends_with('|')) throw std::runtime_error(said.substr(said.rfind('|') + 1));
    return said;
  }

  std::optional<support::Play> play_;
  std::unique_ptr<support::OwnEngine> own_;
};

}  // namespace moonstate::test::property
