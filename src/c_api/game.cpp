#include "c_api/boundary.hpp"

namespace moonstate::c_api {
namespace {

Game& game_in(moonstate_game* handle) { return needed(handle, "game")->game; }

}  // namespace

extern "C" {

moonstate_code moonstate_game_new(const moonstate_source* source, const moonstate_options* options,
                                  moonstate_game** game) {
  return give_handle(game, [&] {
    return Game(needed(source, "source")->open(), options == nullptr ? Options() : options->game);
  });
}

void moonstate_game_free(moonstate_game* game) { delete game; }

moonstate_code moonstate_game_start(moonstate_game* game) {
  return attempt([&] { game_in(game).start(); });
}

moonstate_code moonstate_game_tick(moonstate_game* game, const char* extra) {
  return attempt([&] { game_in(game).tick(values_in(extra, "extra")); });
}

int64_t moonstate_game_current_tick(const moonstate_game* game) {
  return game == nullptr ? 0 : game->game.current_tick();
}

bool moonstate_game_has_ended(const moonstate_game* game) {
  return game == nullptr || game->game.has_ended();
}

bool moonstate_game_is_repeating(const moonstate_game* game) {
  return game != nullptr && game->game.is_repeating();
}

moonstate_code moonstate_game_post(moonstate_game* game, const char* event, const char* arguments) {
  return attempt([&] { game_in(game).post(needed(event, "event"), values_in(arguments, "arguments")); });
}

moonstate_code moonstate_game_emit(moonstate_game* game, const char* event, const char* arguments) {
  return attempt([&] { game_in(game).emit(needed(event, "event"), values_in(arguments, "arguments")); });
}

moonstate_code moonstate_game_dispatch(moonstate_game* game, const char* name, const char* arguments) {
  return attempt([&] {
    // The state may boot here, and its bindings' calls would end the life of text from the last outcome.
    const std::string handler = needed(name, "name");
    const Values values = values_in(arguments, "arguments");
    game_in(game).top().dispatch(handler, values);
  });
}

moonstate_code moonstate_game_call(moonstate_game* game, const char* script, const char* name,
                                   const char* arguments, const char** results) {
  return attempt([&] {
    const char*& place = *needed(results, "results");
    const std::string owner = needed(script, "script");
    const std::string function = needed(name, "name");
    const Values values = values_in(arguments, "arguments");
    const Reply reply = game_in(game).top().call(owner, function, values);
    if (!reply.is_defined()) {
      place = nullptr;
      return succeed();
    }
    nlohmann::json list = nlohmann::json::array();
    for (const Value& value : reply.values) list.push_back(value.as<nlohmann::json>());
    return succeed(json_out(list), place);
  });
}

moonstate_code moonstate_game_get(moonstate_game* game, const char* global, const char** value) {
  return give_text(value, [&] {
    const std::string name = needed(global, "global");
    return json_out(game_in(game).top().get(name).as<nlohmann::json>());
  });
}

moonstate_code moonstate_game_set(moonstate_game* game, const char* global, const char* value) {
  return attempt([&] {
    const std::string name = needed(global, "global");
    const Value data = json_in(needed(value, "value"), "value");
    game_in(game).top().set(name, data);
  });
}

moonstate_code moonstate_game_push_globals(moonstate_game* game, const char* script, lua_State** L) {
  return attempt([&] {
    lua_State*& place = *needed(L, "L");
    const std::string owner = script == nullptr ? "" : script;
    place = game_in(game).top().push_globals(owner);
  });
}

moonstate_code moonstate_game_snapshot(moonstate_game* game, const char* info,
                                       moonstate_snapshot** snapshot) {
  return give_handle(snapshot, [&] { return game_in(game).snapshot(json_in(info, "info")); });
}

moonstate_code moonstate_game_checksum(moonstate_game* game, uint64_t* checksum) {
  return attempt([&] { *needed(checksum, "checksum") = game_in(game).checksum(); });
}

moonstate_code moonstate_game_restore(moonstate_game* game, const moonstate_snapshot* snapshot,
                                      unsigned flags) {
  return attempt([&] { return game_in(game).restore(snapshot_in(snapshot), load_options_in(flags)); });
}

moonstate_code moonstate_game_try_restore(moonstate_game* game, const moonstate_snapshot* snapshot,
                                          unsigned flags) {
  return attempt([&] { return game_in(game).try_restore(snapshot_in(snapshot), load_options_in(flags)); });
}

moonstate_code moonstate_game_save(moonstate_game* game, const char* slot, const char* info, int keep) {
  return attempt([&] { game_in(game).save(needed(slot, "slot"), json_in(info, "info"), {keep}); });
}

moonstate_code moonstate_game_save_in_background(moonstate_game* game, const char* slot, const char* info,
                                                 int keep, moonstate_pending** pending) {
  return give_handle(pending, [&] {
    return game_in(game).save_in_background(needed(slot, "slot"), json_in(info, "info"), {keep});
  });
}

moonstate_code moonstate_game_finish_saves(moonstate_game* game) {
  return attempt([&] { game_in(game).finish_saves(); });
}

moonstate_code moonstate_game_load(moonstate_game* game, const char* slot, unsigned flags) {
  return attempt([&] { return game_in(game).load(needed(slot, "slot"), load_options_in(flags)); });
}

moonstate_code moonstate_game_slots(moonstate_game* game, moonstate_slots** store) {
  return give_handle(store, [&] { return game_in(game).slots(); });
}

moonstate_code moonstate_game_reload_if_changed(moonstate_game* game, bool* has_reloaded) {
  return attempt([&] {
    bool& place = *needed(has_reloaded, "has_reloaded");
    const std::optional<LoadReport> report = game_in(game).reload_if_changed();
    place = report.has_value();
    return report.value_or(LoadReport());
  });
}

moonstate_code moonstate_game_checkpoint(moonstate_game* game, moonstate_checkpoint** checkpoint) {
  return give_handle(checkpoint, [&] { return game_in(game).checkpoint(); });
}

moonstate_code moonstate_game_rollback(moonstate_game* game, const moonstate_checkpoint* checkpoint) {
  return attempt([&] { game_in(game).rollback(checkpoint_in<Checkpoint>(checkpoint)); });
}

moonstate_code moonstate_game_resimulate(moonstate_game* game, void (*ticks)(void*), void* context) {
  return attempt(
      [&] { game_in(game).resimulate([call = needed(ticks, "ticks"), context] { call(context); }); });
}
}

}  // namespace moonstate::c_api
