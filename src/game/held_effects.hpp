#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>

namespace moonstate::detail {

class Runner;

/// While it lasts, what scripts ask of the slots and the profile only seems to them to have happened. Unless
/// it is released, that never does, and their saves, loads and transitions are dropped too.
class HeldEffects {
 public:
  explicit HeldEffects(Runner& runner);
  HeldEffects(const HeldEffects&) = delete;
  HeldEffects& operator=(const HeldEffects&) = delete;
  ~HeldEffects();

  /// What fails is reported as a script's error.
  void release();

  std::set<std::string, std::less<>> deleted_slots;
  std::optional<nlohmann::json> profile;

 private:
  Runner* runner_;
  HeldEffects* outer_;
  std::size_t earlier_requests_;
};

}  // namespace moonstate::detail
