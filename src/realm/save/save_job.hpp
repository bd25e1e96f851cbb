#pragma once

#include <moonstate/snapshot.hpp>

#include "capture/waits.hpp"
#include "realm/save/realm_copy.hpp"

namespace moonstate::detail {

/// A save of which only the part that needs the game's thread has been done.
class SaveJob {
 public:
  /// `value` is for one state, and the value on top of its stack.
  enum class Scope : std::uint8_t { everything, without_host, value };

  /// With `buffers`, it only copies the heaps, and `finish` captures them.
  SaveJob(const World& world, const Program& program, std::span<const std::shared_ptr<Realm>> states,
          const nlohmann::json& info, Scope scope = Scope::everything,
          const std::shared_ptr<HeapBuffers>& buffers = {});

  /// On any thread, once.
  Snapshot finish();

 private:
  struct Part {
    std::string name;
    std::shared_ptr<const Basis> basis;
    /// Those that have run, once it has been captured. Before that, also those that have only been compiled.
    RunFiles files;
    SavedCode code;
    StateCapture captured;
    std::unique_ptr<RealmCopy> copy;
  };

  void add_state(Realm& state, const std::shared_ptr<HeapBuffers>& buffers);
  void add_capture(Part& part, StateCapture captured);
  StateRecord record_of(const Part& part);
  /// Fails if the states hold what cannot be saved. For the paths, it gives the graph a root with every state
  /// whole.
  void refuse_unsavable_states();
  Changes fold_state(Part& part, std::uint32_t& last_rank);

  Scope scope_;
  Graph graph_;
  Document::Header header_;
  std::vector<Part> parts_;
  WaitWriter waits_;
};

}  // namespace moonstate::detail
