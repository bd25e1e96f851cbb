#include <moonstate/game.hpp>

#include "common/fail.hpp"
#include "game/calls.hpp"
#include "game/loading.hpp"
#include "game/saving.hpp"
#include "script/bindings/host_values.hpp"
#include "script/tasks/scheduler.hpp"
#include "snapshot/checksum.hpp"

namespace moonstate {

using namespace detail;

namespace {

LoadReport run_load(Engine& engine, const std::function<Load()>& prepare) {
  std::optional<LoadReport> report;
  try {
    engine.run_without_start([&] { report = prepare().commit(); });
  } catch (const ScriptError& error) {
    if (report) throw ErrorAfterLoad(error, std::move(*report));
    throw;
  }
  return std::move(report).value();
}

Engine& started(Engine& engine) {
  engine.start();
  return engine;
}

Draft draft_of(Engine& engine, const nlohmann::json& info, Draft::Scope scope = Draft::Scope::everything) {
  engine.expect_rest("save");
  const Engine::Call call(started(engine));
  return {engine, *engine.program, engine.stack, info, scope};
}

}  // namespace

Game::Game(Source source, Options options)
    : engine_(std::make_shared<Engine>(std::move(source), std::move(options))) {}
Game::Game(Game&&) noexcept = default;
Game& Game::operator=(Game&& other) noexcept {
  Game old(std::move(other));
  std::swap(engine_, old.engine_);
  return *this;
}
Game::~Game() {
  if (!engine_) return;
  for (const auto& state : engine_->stack) state->runtime->announce_ending();
  engine_->has_game = false;
  engine_->background.wait();
}

std::shared_ptr<Engine> Game::engine() const { return Engine::hold(engine_); }

std::string Game::name() const { return engine()->program->manifest().name; }
std::int64_t Game::version() const { return engine()->program->manifest().version; }
double Game::tick_rate() const { return engine()->program->manifest().tick_rate; }
std::int64_t Game::current_tick() const { return engine()->tick; }
bool Game::has_ended() const { return engine()->has_started && engine_->stack.empty(); }
bool Game::is_repeating() const { return engine()->repeat != Engine::Repeat::no; }

void Game::resimulate(const std::function<void()>& ticks) {
  const auto held = engine();
  held->expect_rest("resimulate");
  const Engine::Repeating repeating(*held, Engine::Repeat::resimulation);
  ticks();
}

void Game::start() { engine()->start(); }

void Game::tick(const Values& extra) {
  const auto held = engine();
  note_surroundings(*held);
  perform(*held, std::mem_fn(&Engine::play_tick), extra);
}

void Game::post(std::string event, Values arguments) {
  if (is_lifecycle_name(event)) fail("'{}' is a lifecycle name, and cannot be an event", event);
  if (engine()->repeat != Engine::Repeat::boot)
    engine_->posted.push_back({std::move(event), std::move(arguments)});
}

void Game::emit(const std::string& event, const Values& arguments) {
  const auto call = [event](Engine& running, const Values& values) {
    running.run([&] { Engine::emit(running.top(), event, values); });
  };
  const auto held = engine();
  note_host_data(*held);
  perform(*held, call, arguments);
}

Reply Game::call(const Handle& function, const Values& arguments) {
  const auto held = engine();
  const std::shared_ptr<Runtime> runtime = function.is_valid() ? function.anchor()->runtime.lock() : nullptr;
  if (!runtime || &runtime->world != held.get()) fail("the handle is outdated, or is another game's");
  // A state that boots may be called back.
  if (std::ranges::any_of(held->stack, [&](const auto& state) { return state->runtime == runtime; }))
    held->expect_open();
  if (held->is_at_rest()) ++held->unrepeatable;
  Reply reply;
  held->run([&] {
    protect(runtime->L(), [&](lua_State* L) {
      push_value(L, function);
      call_as_task(L, arguments, reply);
    });
  });
  return reply;
}

std::size_t Game::depth() const { return started(*engine()).stack.size(); }

State Game::state(std::size_t index) {
  const auto held = engine();
  started(*held).state_at(index);
  return {held, index};
}

State Game::top() {
  const auto held = engine();
  started(*held).top();
  return {held, held->stack.size() - 1};
}

Snapshot Game::snapshot(const nlohmann::json& info) { return draft_of(*engine(), info).finish(); }

LoadReport Game::restore(const Snapshot& snapshot) { return restore(snapshot, {}); }

LoadReport Game::restore(const Snapshot& snapshot, const LoadOptions& options) {
  const auto held = engine();
  held->expect_rest("load");
  return run_load(*held, [&] { return Load(*held, snapshot, held->program, Load::Purpose::load, options); });
}

LoadReport Game::try_restore(const Snapshot& snapshot, const LoadOptions& options) {
  const auto held = engine();
  held->expect_rest("load");
  if (held->options().load_host && !held->options().save_host)
    fail(Code::host_mismatch, "try_restore needs `save_host` to put the host's data back after `load_host`");
  const Engine::Call call(*held);
  // So its migrations are muted too.
  const Engine::Repeating repeating(*held);
  return Load(*held, snapshot, held->program, Load::Purpose::load, options).report();
}

Slots Game::slots() { return engine()->slots(); }

void Game::save(const std::string& slot, const nlohmann::json& info) { slots().save(slot, snapshot(info)); }

void Game::save(const std::string& slot, const nlohmann::json& info, const SaveOptions& options) {
  slots().save(slot, snapshot(info), options.keep);
}

std::future<void> Game::save_in_background(const std::string& slot, const nlohmann::json& info) {
  return save_in_background(slot, info, {});
}

std::future<void> Game::save_in_background(const std::string& slot, const nlohmann::json& info,
                                           const SaveOptions& options) {
  const auto held = engine();
  held->expect_rest("save");
  const Engine::Call call(started(*held));
  return held->save_in_background(slot, info, options.keep);
}

void Game::reserve_save_buffer() {
  const auto held = engine();
  held->expect_rest("reserve the save buffer");
  std::deque<HeapCopy> copies;
  for (const auto& state : started(*held).stack)
    copies.emplace_back(state->runtime->vm.heap(), held->save_buffers);
}

void Game::release_save_buffer() {
  engine()->background.wait();
  engine_->save_buffers->release();
}

void Game::finish_saves() {
  const auto held = engine();
  held->expect_rest("finish saves");
  held->run_without_start([&] { held->announce_saves(true); });
}

std::uint64_t Game::checksum() {
  return checksum_of(draft_of(*engine(), nullptr, Draft::Scope::checksum).finish().graph());
}

LoadReport Game::load(const std::string& slot) { return load(slot, {}); }

LoadReport Game::load(const std::string& slot, const LoadOptions& options) {
  return restore(slots().load(slot), options);
}

LoadReport Game::reload() {
  const auto held = engine();
  const Snapshot now = draft_of(*held, nullptr, Draft::Scope::without_host).finish();
  const auto program = std::make_shared<const Program>(held->program->source());
  held->watch.set_rejected(program);
  return run_load(*held, [&] { return Load(*held, now, program, Load::Purpose::reload); });
}

std::optional<LoadReport> Game::reload_if_changed() {
  const auto held = engine();
  held->expect_rest("reload");
  if (!held->watch.has_settled_change(*held->program, Watch::Clock::now())) return std::nullopt;
  return reload();
}

}  // namespace moonstate
