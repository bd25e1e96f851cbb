#pragma once

#include "game/engine.hpp"
#include "persist/outline/outline_writer.hpp"

namespace moonstate::detail {

/// A save of which only the part that needs the game's thread has been done.
class Draft {
 public:
  Draft(Engine& engine, const nlohmann::json& info, bool with_host = true);

  /// On any thread, once.
  Snapshot finish();

 private:
  struct Part {
    std::vector<Field> fields;
    std::vector<Field> boot;
    Origins origins;
    Roots roots;
    Datum stand_ins;
    std::shared_ptr<const Baseline> baseline;
  };

  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  std::vector<Field> fields_;
  std::vector<Part> parts_;
  OutlineWriter outline_;
};

}  // namespace moonstate::detail
