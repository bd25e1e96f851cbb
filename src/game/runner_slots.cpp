// The part of Runner that uses the save folder.
#include <fmt/format.h>
#include <algorithm>

#include "base/fail.hpp"
#include "game/loading.hpp"
#include "realm/save/save_job.hpp"
#include "store/slot_files.hpp"

namespace moonstate::detail {

Slots Runner::slots_now() const {
  return Slots(options_.saves, options_.limits, program->manifest().version);
}

Slots Runner::slots() {
  background.wait();
  return slots_now();
}

nlohmann::json Runner::list_slots() {
  ++unrepeatable;
  nlohmann::json list = nlohmann::json::array();
  for (const Slot& slot : slots().list()) {
    if (held_effects_ != nullptr && held_effects_->deleted_slots.contains(slot.name)) continue;
    list.push_back(json_of(slot));
    if (slot.error.empty()) list.back().erase("error");
  }
  return list;
}

/// Whether an effect is to happen: in play, or in a resimulated tick that did not have it when it was played.
bool Runner::is_first_time(const std::string& effect) {
  constexpr std::size_t most_remembered = 1024;
  const std::pair entry(tick, effect);
  if (repeat != Repeat::no &&
      (repeat != Repeat::resimulation || std::ranges::count(recent_effects_, entry) != 0))
    return false;
  if (recent_effects_.size() == most_remembered) recent_effects_.pop_front();
  recent_effects_.push_back(entry);
  return true;
}

bool Runner::remove_slot(std::string_view slot) {
  ++unrepeatable;
  if (held_effects_ == nullptr) return is_first_time(fmt::format("delete {}", slot)) && slots().remove(slot);
  Slots::check_name(slot);
  return repeat != Repeat::boot && std::ranges::count(slots().list(), slot, &Slot::name) != 0 &&
         held_effects_->deleted_slots.emplace(slot).second;
}

nlohmann::json Runner::read_profile() {
  ++unrepeatable;
  return held_effects_ != nullptr && held_effects_->profile ? *held_effects_->profile : slots_now().profile();
}

void Runner::write_profile(const nlohmann::json& data) {
  ++unrepeatable;
  if (held_effects_ == nullptr) {
    if (is_first_time("profile")) slots_now().set_profile(data);
  } else if (repeat != Repeat::boot) {
    held_effects_->profile = data;
  }
}

std::future<void> Runner::save_in_background(const std::string& slot, const nlohmann::json& info,
                                             std::int64_t keep) {
  check_rotation(slot, keep);
  background.wait_for_room();
  return background.run(
      [draft = SaveJob(*this, *program, stack, info, SaveJob::Scope::everything, save_buffers), slot,
       slots = slots_now(), keep]() mutable { slots.save(slot, draft.finish(), static_cast<int>(keep)); });
}

Runner::Asker Runner::asker_of(const Runtime* state) const {
  const auto found = std::ranges::find(stack, state, [](const auto& each) { return each->runtime.get(); });
  return {static_cast<std::size_t>(found - stack.begin()), state == nullptr ? "" : state->name};
}

void Runner::answer(const Asker& asker, std::string_view outcome, const Values& arguments) {
  const bool is_there = asker.index < stack.size() && stack[asker.index]->runtime->name == asker.name;
  if (!stack.empty()) dispatch(is_there ? *stack[asker.index] : top(), outcome, arguments);
}

void Runner::announce_failure(const Asker& asker, bool is_save, const std::string& slot, const char* cause) {
  notify(fmt::format("cannot {} the slot '{}': {}", is_save ? "save to" : "load", slot, cause));
  answer(asker, is_save ? "save_failed" : "load_failed", {slot, cause});
}

/// Null if none has ended.
nlohmann::json Runner::take_outcomes(bool waits) {
  nlohmann::json outcomes;
  for (; !pending_saves.empty() && (waits || pending_saves.front().outcome.wait_for(
                                                 std::chrono::seconds(0)) == std::future_status::ready);
       pending_saves.pop_front()) {
    auto& [asker, slot, outcome] = pending_saves.front();
    outcomes.push_back({{"slot", slot}, {"state", asker.index}, {"name", asker.name}});
    try {
      outcome.get();
    } catch (const std::exception& error) {
      outcomes.back()["error"] = error.what();
    }
  }
  return outcomes;
}

void Runner::announce_saves(bool waits, std::string_view occasion) {
  if (pending_saves.empty() && running_tape() == nullptr) return;
  for (const nlohmann::json& outcome : ask(occasion, [&] { return take_outcomes(waits); })) {
    ++unrepeatable;
    // It may come from a file.
    const auto [asker, slot, cause] = from_host(
        "the outcome of a save",
        [&] {
          return std::tuple(
              Asker{outcome.at("state").get<std::size_t>(), outcome.at("name").get<std::string>()},
              outcome.at("slot").get<std::string>(), outcome.value("error", std::string()));
        },
        Code::damaged);
    cause.empty() ? answer(asker, "saved", {slot}) : announce_failure(asker, true, slot, cause.c_str());
  }
}

/// Returns whether the script is to hear of it now. Throws only for one in the foreground.
bool Runner::write_slot(const Asker& asker, const Request& request) {
  if (failure_ || (repeat != Repeat::no && repeat != Repeat::resimulation)) return false;
  const bool is_new = is_first_time("save " + request.name);
  if (!request.is_in_background) {
    check_rotation(request.name, request.keep);
    if (is_new)
      slots().save(request.name, SaveJob(*this, *program, stack, request.info).finish(),
                   static_cast<int>(request.keep));
    return true;
  }
  if (!is_new && std::ranges::count(pending_saves, request.name, &PendingSave::slot) != 0) return false;
  std::promise<void> at_once;
  std::future<void> outcome = at_once.get_future();
  try {
    if (is_new) outcome = save_in_background(request.name, request.info, request.keep);
    at_once.set_value();
  } catch (const Error&) {
    at_once.set_exception(std::current_exception());
  }
  pending_saves.push_back({asker, request.name, std::move(outcome)});
  return false;
}

void Runner::serve_save(const Asker& asker, const Request& request) {
  ++unrepeatable;
  try {
    const nlohmann::json is_done =
        ask("save " + request.name, [&] { return nlohmann::json(write_slot(asker, request)); });
    if (is_done == false || request.is_in_background) return;
  } catch (const Error& error) {
    return announce_failure(asker, true, request.name, error.what());
  }
  answer(asker, "saved", {request.name});
}

void Runner::serve_load(const Asker& asker, const Request& request) {
  ++unrepeatable;
  std::optional<Load> load;
  try {
    std::optional<Snapshot> save = ask_for_save(*this, request, [&]() -> std::optional<Snapshot> {
      if (failure_ || repeat != Repeat::no) return std::nullopt;
      return request.is_backup ? slots().load_backup(request.name) : slots().load(request.name);
    });
    if (!save) return;
    load.emplace(*this, std::move(*save), program, Load::Purpose::load);
  } catch (const Error& error) {
    return announce_failure(asker, false, request.name, error.what());
  }
  for (const std::string& line : load->commit().lines()) notify(line);
}

}  // namespace moonstate::detail
