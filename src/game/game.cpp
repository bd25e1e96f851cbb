#include <moonstate/game.hpp>

#include "common/fail.hpp"
#include "game/calls.hpp"
#include "game/loading.hpp"
#include "game/saving.hpp"
#include "script/host_values.hpp"
#include "script/scheduler.hpp"

namespace moonstate {

using namespace detail;

namespace {

LoadReport run_load(Engine& engine, const std::function<Load()>& prepare) {
  LoadReport report;
  engine.run_without_start([&] { report = prepare().commit(); });
  return report;
}

Draft draft_of(Engine& engine, const nlohmann::json& info, bool with_host = true) {
  engine.expect_rest("save");
  engine.start();
  const Engine::Call call(engine);
  return {engine, info, with_host};
}

}  // namespace

std::vector<std::string> LoadReport::lines() const {
  std::vector<std::string> all;
  for (const auto& [verb, list] :
       {std::pair("dropped ", &dropped), {"restarted ", &restarted}, {"migrated ", &migrated}}) {
    for (const std::string& line : *list) all.push_back(verb + line);
  }
  return all;
}

Game::Game(Source source, Options options)
    : engine_(std::make_shared<Engine>(std::move(source), std::move(options))) {}
Game::Game(Game&&) noexcept = default;
Game& Game::operator=(Game&& other) noexcept {
  std::swap(engine_, other.engine_);
  return *this;
}
Game::~Game() {
  if (engine_) engine_->background.wait();
}

const std::string& Game::name() const { return engine_->program->manifest().name; }
std::int64_t Game::version() const { return engine_->program->manifest().version; }
double Game::tick_rate() const { return engine_->program->manifest().tick_rate; }
std::int64_t Game::current_tick() const { return engine_->tick; }
bool Game::has_ended() const { return engine_->has_started && engine_->stack.empty(); }
bool Game::is_repeating() const { return engine_->repeat != Engine::Repeat::no; }

void Game::start() { engine_->start(); }

void Game::tick(const Values& extra) {
  Engine* engine = engine_.get();
  if (engine->journal != nullptr && engine->is_at_rest()) {
    for (const Input& input : engine->posted) note_arguments(*engine, input.arguments);
    // What the host does to its own data between ticks cannot be replayed, so the outcome is noted.
    const Options& options = engine->options();
    if (options.save_host && options.load_host)
      engine->journal->emplace_back([&options, data = options.save_host()] { options.load_host(data); });
    engine->journal->emplace_back([engine, posted = engine->posted] { engine->posted = posted; });
  }
  perform(
      *engine, [engine](const Values& arguments) { engine->play_tick(arguments); }, extra);
}

void Game::post(std::string event, Values arguments) {
  if (is_lifecycle_name(event)) fail("'{}' is a lifecycle name, and cannot be an event", event);
  engine_->posted.push_back({std::move(event), std::move(arguments)});
}

void Game::emit(const std::string& event, const Values& arguments) {
  perform(
      *engine_,
      [engine = engine_.get(), event](const Values& values) {
        engine->run([&] { Engine::emit(engine->top(), event, values); });
      },
      arguments);
}

Reply Game::call(const Handle& function, const Values& arguments) {
  const std::shared_ptr<Runtime> runtime = function.is_valid() ? function.anchor()->runtime.lock() : nullptr;
  if (!runtime || &runtime->world != engine_.get()) fail("the handle is outdated, or is another game's");
  if (engine_->is_at_rest()) ++engine_->unrepeatable;
  Reply reply;
  engine_->run([&] {
    protect(runtime->L(), [&](lua_State* L) {
      push_value(L, function);
      call_as_task(L, arguments, reply);
    });
  });
  return reply;
}

std::size_t Game::depth() const {
  engine_->start();
  return engine_->stack.size();
}

State Game::state(std::size_t index) {
  engine_->start();
  engine_->state_at(index);
  return {*engine_, index};
}

State Game::top() { return state(depth() - 1); }

Snapshot Game::snapshot(const nlohmann::json& info) { return draft_of(*engine_, info).finish(); }

LoadReport Game::restore(const Snapshot& snapshot) {
  engine_->expect_rest("load");
  return run_load(*engine_, [&] { return Load(*engine_, snapshot, engine_->program, false); });
}

Slots Game::slots() { return engine_->slots(); }

void Game::save(const std::string& slot, const nlohmann::json& info) { slots().save(slot, snapshot(info)); }

std::future<void> Game::save_in_background(const std::string& slot, const nlohmann::json& info) {
  Slots::check_name(slot);
  const Options& options = engine_->options();
  return engine_->background.run(
      [draft = draft_of(*engine_, info), slot, slots = Slots(options.saves, options.limits)]() mutable {
        slots.save(slot, draft.finish());
      });
}

LoadReport Game::load(const std::string& slot) { return restore(slots().load(slot)); }

LoadReport Game::reload() {
  const Snapshot now = draft_of(*engine_, nullptr, false).finish();
  const auto program = std::make_shared<const Program>(engine_->program->source());
  engine_->watch.set_rejected(program);
  return run_load(*engine_, [&] { return Load(*engine_, now, program, true); });
}

std::optional<LoadReport> Game::reload_if_changed() {
  engine_->expect_rest("reload");
  if (!engine_->watch.has_settled_change(*engine_->program, Watch::Clock::now())) return std::nullopt;
  return reload();
}

}  // namespace moonstate
