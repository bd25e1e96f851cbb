#pragma once

#include "c_api/handles.hpp"

// What each function of the C API does on its way in and out.
namespace moonstate::c_api {

struct BadArgument : std::invalid_argument {
  using invalid_argument::invalid_argument;
};

/// These make the thread's outcome. They come after a call's work, whose arguments may lie in the last one.
moonstate_code succeed() noexcept;
moonstate_code succeed(LoadReport report);
moonstate_code succeed(std::string text, const char*& place) noexcept;
/// For the exception that is being handled.
moonstate_code note_failure() noexcept;

/// `work` returns nothing, a load's report, or the code of an outcome that it has made itself.
template <typename Work>
moonstate_code attempt(Work work) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return succeed();
    } else if constexpr (std::is_same_v<decltype(work()), LoadReport>) {
      return succeed(work());
    } else {
      return work();
    }
  } catch (...) {
    return note_failure();
  }
}

template <typename T>
T* needed(T* pointer, const char* name) {
  if (pointer == nullptr) throw BadArgument(std::string("`") + name + "` is NULL");
  return pointer;
}

/// Gives a new handle around what `make` returns.
template <typename Handle, typename Make>
moonstate_code give_handle(Handle** place, Make make) noexcept {
  return attempt([&] {
    Handle*& result = *needed(place, "result");
    result = new Handle{make()};  // NOLINT(*-exception-at-new): `attempt` catches it.
  });
}

template <typename Make>
moonstate_code give_text(const char** place, Make make) noexcept {
  return attempt([&] {
    const char*& result = *needed(place, "result");
    return succeed(make(), result);
  });
}

/// Null for NULL.
nlohmann::json json_in(const char* text, const char* name);
/// Fails for what JSON text cannot hold, where nlohmann would write null in its place.
std::string json_out(const nlohmann::json& data);
Values values_in(const char* text, const char* name);
LoadOptions load_options_in(unsigned flags);
std::filesystem::path path_in(const char* text, const char* name);

inline const Snapshot& snapshot_in(const moonstate_snapshot* handle) {
  return needed(handle, "snapshot")->snapshot;
}
inline const Slots& slots_in(const moonstate_slots* handle) { return needed(handle, "store")->slots; }

template <typename Kind>
const Kind& checkpoint_in(const moonstate_checkpoint* handle) {
  const Kind* checkpoint = std::get_if<Kind>(&needed(handle, "checkpoint")->checkpoint);
  if (checkpoint == nullptr) throw BadArgument("a game and a saver cannot use each other's checkpoints");
  return *checkpoint;
}

}  // namespace moonstate::c_api
