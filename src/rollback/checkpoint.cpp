#include "rollback/checkpoint.hpp"

#include "common/fail.hpp"
#include "vm/heap_image.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate {
namespace detail {

struct Moment {
  /// What a host object held: by its save hook, or else as a copy.
  struct Contents {
    nlohmann::json saved;
    std::shared_ptr<void> copy;
  };
  struct StateImage {
    std::shared_ptr<GameState> state;
    std::shared_ptr<const HeapImage> heap;
    HostObjects::Slots objects;
    std::vector<Contents> contents;
  };

  /// First, so that it outlives the states.
  std::shared_ptr<Engine> engine;
  std::int64_t tick = 0;
  Random random;
  std::shared_ptr<const Program> program;
  std::vector<Input> posted;
  std::optional<nlohmann::json> host;
  std::vector<StateImage> states;
  /// Takes the host's data out of the engine's count again.
  std::shared_ptr<void> host_bytes;
};

namespace {

/// Copied as bytes, such an object would be finalized twice.
void refuse_foreign_objects(lua_State* L) {
  if (!layout_is_known()) return;
  const auto check = [](lua_State* inner, void*) {
    const bool is_of_base = Heap::stamp_of(block_at(inner, -1)) < std::uint64_t{1} << Stamp::era_shift;
    if (!is_of_base && Runtime::of(inner).objects.at(inner, -1) == nullptr)
      fail(
          "cannot take a checkpoint while scripts hold a userdata with a finalizer, such as a file, that is "
          "not of a bound type");
    lua_pop(inner, 1);
  };
  protect(L, [&](lua_State* inner) { for_each_finalizable(inner, check, nullptr); });
}

std::shared_ptr<void> copy_object(const TypeBinding& type, const void* object) {
  return from_host("a copy of " + type.name, [&] { return type.copy(object); });
}

Moment::StateImage copy_state(const std::shared_ptr<GameState>& state, const HeapImage::Tally& tally,
                              std::size_t& host_bytes) {
  refuse_foreign_objects(state->L());
  Runtime& runtime = *state->runtime;
  Moment::StateImage image{state, nullptr, runtime.objects.slots, {}};
  for (const HostObjects::Entry& entry : image.objects.entries) {
    Moment::Contents& contents = image.contents.emplace_back();
    if (!entry.pointer) continue;
    const TypeBinding& type = entry.type->second;
    if (!type.save && !(type.copy && type.replace))
      fail("cannot take a checkpoint: the host type {} has no save hooks and cannot be copied", type.name);
    type.save ? void(contents.saved = entry.save())
              : void(contents.copy = copy_object(type, entry.pointer.get()));
    host_bytes += sizeof contents + sizeof entry + (type.weight ? type.weight(entry.pointer.get()) : 0);
  }
  image.heap = std::make_shared<const HeapImage>(runtime.vm.heap(), state->last_image.lock().get(), tally);
  state->last_image = image.heap;
  return image;
}

void restore_state(const Moment::StateImage& image) {
  Runtime& runtime = *image.state->runtime;
  image.heap->restore(runtime.vm.heap());
  image.state->last_image = image.heap;
  image.state->code_index.forget();
  runtime.objects.slots = image.objects;
  runtime.objects.slots.unused.reserve(runtime.objects.slots.entries.capacity());
}

bool holds(const HostObjects::Entry& entry, const nlohmann::json& saved) {
  try {
    // As bytes, since JSON holds 0.0 and -0.0 equal.
    return nlohmann::json::to_cbor(entry.save()) == nlohmann::json::to_cbor(saved);
  } catch (const Error&) {
    // Going back is a way out of a state that cannot be saved.
    return false;
  }
}

struct Replacement {
  const HostObjects::Entry* entry;
  std::shared_ptr<void> object;
};

void add_replacements(const Moment::StateImage& image, std::vector<Replacement>& replacements) {
  for (std::size_t slot = 0; slot < image.contents.size(); ++slot) {
    const HostObjects::Entry& entry = image.objects.entries[slot];
    if (!entry.pointer) continue;
    const TypeBinding& type = entry.type->second;
    const Moment::Contents& contents = image.contents[slot];
    if (!type.save) {
      replacements.push_back({&entry, copy_object(type, contents.copy.get())});
    } else if (!holds(entry, contents.saved)) {
      replacements.push_back({&entry, load_host_object(type, contents.saved)});
    }
  }
}

}  // namespace

Checkpoint take_checkpoint(Engine& engine) {
  engine.expect_rest("take a checkpoint");
  engine.start();
  const Engine::Call call(engine);
  const auto moment = std::make_shared<Moment>(Moment{
      engine.shared_from_this(), engine.tick, engine.random, engine.program, engine.posted, {}, {}, {}});
  std::size_t bytes = 0;
  if (engine.options().save_host)
    bytes = nlohmann::json::to_cbor(moment->host.emplace(engine.options().save_host())).size();
  for (const auto& state : engine.stack) {
    try {
      moment->states.push_back(copy_state(state, engine.checkpoint_bytes, bytes));
    } catch (const Error&) {
      // What stands in the way may be only garbage.
      lua_gc(state->L(), LUA_GCCOLLECT);
      moment->states.push_back(copy_state(state, engine.checkpoint_bytes, bytes));
    }
  }
  *engine.checkpoint_bytes += bytes;
  moment->host_bytes = {nullptr, [tally = engine.checkpoint_bytes, bytes](void*) { *tally -= bytes; }};
  return Checkpoint(moment);
}

void roll_back(Engine& engine, const Checkpoint& checkpoint) {
  engine.expect_rest("roll back");
  const Moment& moment = checkpoint.moment();
  if (moment.engine.get() != &engine) fail("the checkpoint is another game's");
  const Engine::Call call(engine);
  const Engine::Closed closed(engine);
  // The host's code may fail, so all of it runs before any state changes.
  Engine::HostUndo undo(engine);
  if (moment.host && engine.options().load_host) engine.options().load_host(*moment.host);
  std::vector<Replacement> replacements;
  for (const Moment::StateImage& image : moment.states) add_replacements(image, replacements);
  undo.dismiss();
  Engine::Stack stack;
  for (const Moment::StateImage& image : moment.states) {
    restore_state(image);
    stack.push_back(image.state);
  }
  engine.replace_stack(std::move(stack));
  engine.tick = moment.tick;
  engine.random = moment.random;
  engine.program = moment.program;
  engine.posted = moment.posted;
  for (const auto& [entry, object] : replacements)
    entry->type->second.replace(entry->pointer.get(), object.get());
}

}  // namespace detail

std::int64_t Checkpoint::tick() const { return moment_->tick; }

Checkpoint Game::checkpoint() { return take_checkpoint(*engine()); }

void Game::rollback(const Checkpoint& checkpoint) {
  const auto held = engine();
  roll_back(*held, checkpoint);
  ++held->unrepeatable;
}

}  // namespace moonstate
