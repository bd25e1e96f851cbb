#pragma once

#include <moonstate/snapshot.hpp>

#include "realm/save/realm_copy.hpp"
#include "upgrade/outline/outline_writer.hpp"

namespace moonstate::detail {

/// A save of which only the part that needs the game's thread has been done.
class SaveJob {
 public:
  /// `value` is for one state, and the value on top of its stack.
  enum class Scope { everything, without_host, value, checksum };

  /// With `buffers`, it only copies the heaps, and `finish` captures them.
  SaveJob(const World& world, const Program& program, std::span<const std::shared_ptr<Realm>> states,
          const nlohmann::json& info, Scope scope = Scope::everything,
          const std::shared_ptr<HeapBuffers>& buffers = {});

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
    std::unique_ptr<RealmCopy> copy;
  };

  void add_state(Realm& state, const std::shared_ptr<HeapBuffers>& buffers);
  void add_capture(Part& part, StateCapture captured, const CodeCatalog& catalog, const SourceTree& sources);

  Scope scope_;

  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  std::vector<Field> fields_;
  std::vector<Part> parts_;
  OutlineWriter outline_;
};

}  // namespace moonstate::detail
