#include "game/held_effects.hpp"

#include <utility>
#include "game/runner.hpp"

namespace moonstate::detail {

HeldEffects::HeldEffects(Runner& runner)
    : runner_(&runner),
      outer_(std::exchange(runner.held_effects_, this)),
      earlier_requests_(runner.requests_.size()) {}

HeldEffects::~HeldEffects() {
  if (runner_ == nullptr) return;
  runner_->held_effects_ = outer_;
  while (runner_->requests_.size() > earlier_requests_) runner_->requests_.pop_back();
}

void HeldEffects::release() {
  Runner& runner = *std::exchange(runner_, nullptr);
  runner.held_effects_ = outer_;
  try {
    for (const std::string& slot : deleted_slots) runner.remove_slot(slot);
    if (profile) runner.write_profile(*profile);
  } catch (const Error& error) {
    runner.report(ScriptError(error));
  }
}

}  // namespace moonstate::detail
