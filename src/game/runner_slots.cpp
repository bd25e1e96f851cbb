// The part of Runner that uses the save folder.
#include <fmt/format.h>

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

void Runner::announce_saves(bool waits) {
  while (!pending_saves.empty() && (waits || pending_saves.front().outcome.wait_for(
                                                 std::chrono::seconds(0)) == std::future_status::ready)) {
    auto [asker, slot, outcome] = std::move(pending_saves.front());
    pending_saves.pop_front();
    ++unrepeatable;
    try {
      outcome.get();
    } catch (const std::exception& error) {
      announce_failure(asker, true, slot, error.what());
      continue;
    }
    answer(asker, "saved", {slot});
  }
}

void Runner::use_slot(const Asker& asker, const Request& request) {
  const bool is_save = request.kind == Request::Kind::save;
  ++unrepeatable;
  if (failure_ || (repeat != Repeat::no && (repeat != Repeat::resimulation || !is_save))) return;
  if (is_save && !is_first_time("save " + request.name)) {
    if (!request.is_in_background) return answer(asker, "saved", {request.name});
    std::promise<void> done;
    done.set_value();
    if (std::ranges::count(pending_saves, request.name, &PendingSave::slot) == 0)
      pending_saves.push_back({asker, request.name, done.get_future()});
    return;
  }
  std::optional<Load> load;
  try {
    if (!is_save) {
      load.emplace(*this, request.is_backup ? slots().load_backup(request.name) : slots().load(request.name),
                   program, Load::Purpose::load);
    } else if (request.is_in_background) {
      pending_saves.push_back(
          {asker, request.name, save_in_background(request.name, request.info, request.keep)});
      return;
    } else {
      check_rotation(request.name, request.keep);
      slots().save(request.name, SaveJob(*this, *program, stack, request.info).finish(),
                   static_cast<int>(request.keep));
    }
  } catch (const Error& error) {
    if (!request.is_in_background) return announce_failure(asker, is_save, request.name, error.what());
    std::promise<void> failure;
    failure.set_exception(std::current_exception());
    pending_saves.push_back({asker, request.name, failure.get_future()});
    return;
  }
  if (!load) return answer(asker, "saved", {request.name});
  for (const std::string& line : load->commit().lines()) notify(line);
}

}  // namespace moonstate::detail
