#include "c_api/boundary.hpp"

namespace moonstate::c_api {
namespace {

Saver& saver_in(moonstate_saver* handle) { return needed(handle, "saver")->saver; }

SaverOptions saver_options_in(const moonstate_options* options) {
  if (options == nullptr) return {};
  const Options& all = options->game;
  return {.limits = all.limits,
          .stale_tasks = all.stale_tasks,
          .missing = all.missing,
          .ordered_pairs = options->ordered_pairs,
          .userdata = all.userdata,
          .save_host = all.save_host,
          .load_host = all.load_host,
          .references = options->references,
          .saves = all.saves};
}

}  // namespace

extern "C" {

moonstate_code moonstate_saver_new_state(lua_State** L) {
  return attempt([&] {
    lua_State*& place = *needed(L, "L");
    place = Saver::new_state();
  });
}

moonstate_code moonstate_saver_new(lua_State* L, const moonstate_source* source,
                                   const moonstate_options* options, moonstate_saver** saver) {
  return give_handle(saver, [&] {
    return Saver(needed(L, "L"), needed(source, "source")->open(), saver_options_in(options));
  });
}

void moonstate_saver_free(moonstate_saver* saver) { delete saver; }

moonstate_code moonstate_saver_continuation(moonstate_saver* saver, const char* name,
                                            int (*function)(lua_State*, int, intptr_t)) {
  return attempt([&] { saver_in(saver).continuation(needed(name, "name"), needed(function, "function")); });
}

moonstate_code moonstate_saver_external(moonstate_saver* saver, const char* name) {
  return attempt([&] { saver_in(saver).external(needed(name, "name")); });
}

moonstate_code moonstate_saver_external_table(moonstate_saver* saver, int index) {
  return attempt([&] { saver_in(saver).external(index); });
}

moonstate_code moonstate_saver_load_chunk(moonstate_saver* saver, const char* bytes, size_t size,
                                          const char* name) {
  return attempt([&] { saver_in(saver).load_chunk({needed(bytes, "bytes"), size}, needed(name, "name")); });
}

moonstate_code moonstate_saver_checksum(moonstate_saver* saver, uint64_t* checksum) {
  return attempt([&] {
    uint64_t& place = *needed(checksum, "checksum");
    place = saver_in(saver).checksum();
  });
}

moonstate_code moonstate_saver_save(moonstate_saver* saver, const char* slot, const char* info) {
  return attempt([&] { saver_in(saver).save(needed(slot, "slot"), json_in(info, "info")); });
}

moonstate_code moonstate_saver_load(moonstate_saver* saver, const char* slot, unsigned flags) {
  return attempt([&] { return saver_in(saver).load(needed(slot, "slot"), load_options_in(flags)); });
}

moonstate_code moonstate_saver_serve(moonstate_saver* saver, bool waits, const char** served) {
  return give_text(served, [&] {
    nlohmann::json list = nlohmann::json::array();
    for (const Served& each : saver_in(saver).serve(waits)) {
      list.push_back({{"is_save", each.is_save}, {"slot", each.slot}, {"lines", each.report.lines()}});
      if (!each.error.empty()) list.back()["error"] = each.error;
    }
    return json_out(list);
  });
}

moonstate_code moonstate_saver_begin_load(moonstate_saver* saver, const moonstate_snapshot* snapshot) {
  return attempt([&] { saver_in(saver).begin_load(snapshot_in(snapshot)); });
}

moonstate_code moonstate_saver_end_boot(moonstate_saver* saver) {
  return attempt([&] { saver_in(saver).end_boot(); });
}

moonstate_code moonstate_saver_push_kept(moonstate_saver* saver) {
  return attempt([&] { saver_in(saver).push_kept(); });
}

moonstate_code moonstate_saver_capture(moonstate_saver* saver, const char* info,
                                       moonstate_snapshot** snapshot) {
  return give_handle(snapshot, [&] { return saver_in(saver).capture(json_in(info, "info")); });
}

moonstate_code moonstate_saver_save_in_background(moonstate_saver* saver, const moonstate_slots* store,
                                                  const char* slot, const char* info,
                                                  moonstate_pending** pending) {
  return give_handle(pending, [&] {
    return saver_in(saver).save_in_background(slots_in(store), needed(slot, "slot"), json_in(info, "info"));
  });
}

moonstate_code moonstate_saver_restore(moonstate_saver* saver, const moonstate_snapshot* snapshot,
                                       unsigned flags) {
  return attempt([&] { return saver_in(saver).restore(snapshot_in(snapshot), load_options_in(flags)); });
}

moonstate_code moonstate_saver_capture_value(moonstate_saver* saver, int index,
                                             moonstate_snapshot** snapshot) {
  return give_handle(snapshot, [&] { return saver_in(saver).capture(index); });
}

moonstate_code moonstate_saver_restore_value(moonstate_saver* saver, const moonstate_snapshot* snapshot,
                                             unsigned flags) {
  return attempt(
      [&] { return saver_in(saver).restore_value(snapshot_in(snapshot), load_options_in(flags)); });
}

moonstate_code moonstate_saver_checkpoint(moonstate_saver* saver, moonstate_checkpoint** checkpoint) {
  return give_handle(checkpoint, [&] { return saver_in(saver).checkpoint(); });
}

moonstate_code moonstate_saver_rollback(moonstate_saver* saver, const moonstate_checkpoint* checkpoint) {
  return attempt([&] { saver_in(saver).rollback(checkpoint_in<Saver::Checkpoint>(checkpoint)); });
}
}

}  // namespace moonstate::c_api
