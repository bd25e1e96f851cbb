#include "c_api/boundary.hpp"
#include "store/slot_files.hpp"

namespace moonstate::c_api {

extern "C" {

moonstate_code moonstate_snapshot_from_bytes(const char* bytes, size_t size, moonstate_snapshot** snapshot) {
  return give_handle(snapshot, [&] { return Snapshot::from_bytes({needed(bytes, "bytes"), size}); });
}

moonstate_code moonstate_snapshot_read(const char* file, moonstate_snapshot** snapshot) {
  return give_handle(snapshot, [&] { return Snapshot::read(path_in(file, "file")); });
}

moonstate_code moonstate_snapshot_to_bytes(const moonstate_snapshot* snapshot, size_t* size,
                                           const char** bytes) {
  return give_text(bytes, [&] {
    std::string all = snapshot_in(snapshot).to_bytes();
    *needed(size, "size") = all.size();
    return all;
  });
}

moonstate_code moonstate_snapshot_to_text(const moonstate_snapshot* snapshot, const char** text) {
  return give_text(text, [&] { return snapshot_in(snapshot).to_text(); });
}

moonstate_code moonstate_snapshot_write(const moonstate_snapshot* snapshot, const char* file) {
  return attempt([&] { snapshot_in(snapshot).write(path_in(file, "file")); });
}

void moonstate_snapshot_free(moonstate_snapshot* snapshot) { delete snapshot; }

void moonstate_checkpoint_free(moonstate_checkpoint* checkpoint) { delete checkpoint; }

bool moonstate_pending_is_done(const moonstate_pending* pending) {
  return pending == nullptr || pending->save.wait_for(std::chrono::seconds(0)) != std::future_status::timeout;
}

moonstate_code moonstate_pending_finish(moonstate_pending* pending) {
  const std::unique_ptr<moonstate_pending> owned(pending);
  return attempt([&] { needed(pending, "pending")->save.get(); });
}

moonstate_code moonstate_slots_new(const char* folder, int64_t version, moonstate_slots** store) {
  return give_handle(store, [&] { return Slots(path_in(folder, "folder"), {}, version); });
}

void moonstate_slots_free(moonstate_slots* store) { delete store; }

moonstate_code moonstate_slots_save(const moonstate_slots* store, const char* name,
                                    const moonstate_snapshot* snapshot, int keep) {
  return attempt([&] { slots_in(store).save(needed(name, "name"), snapshot_in(snapshot), keep); });
}

moonstate_code moonstate_slots_load(const moonstate_slots* store, const char* name,
                                    moonstate_snapshot** snapshot) {
  return give_handle(snapshot, [&] { return slots_in(store).load(needed(name, "name")); });
}

moonstate_code moonstate_slots_load_backup(const moonstate_slots* store, const char* name,
                                           moonstate_snapshot** snapshot) {
  return give_handle(snapshot, [&] { return slots_in(store).load_backup(needed(name, "name")); });
}

moonstate_code moonstate_slots_remove(const moonstate_slots* store, const char* name) {
  return attempt([&] { slots_in(store).remove(needed(name, "name")); });
}

moonstate_code moonstate_slots_list(const moonstate_slots* store, const char** list) {
  return give_text(list, [&] {
    nlohmann::json all = nlohmann::json::array();
    for (const Slot& slot : slots_in(store).list()) all.push_back(detail::json_of(slot));
    // One slot's label must not hide the others from a menu.
    return all.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  });
}

moonstate_code moonstate_slots_profile(const moonstate_slots* store, const char** data) {
  return give_text(data, [&] { return json_out(slots_in(store).profile()); });
}

moonstate_code moonstate_slots_set_profile(const moonstate_slots* store, const char* data) {
  return attempt([&] { slots_in(store).set_profile(json_in(needed(data, "data"), "data")); });
}
}

}  // namespace moonstate::c_api
