#pragma once

#include "game/engine.hpp"

namespace moonstate::detail {

class Restorer;

/// A load in two steps. Making it builds new states beside the running ones; if that fails, or it is dropped,
/// nothing has changed. Keep the engine from rest meanwhile.
class Load {
 public:
  Load(Engine& engine, const Snapshot& snapshot, std::shared_ptr<const Program> program, bool is_reload);

  /// Swaps the new states in, and tells their scripts.
  LoadReport commit();

 private:
  /// Puts back what a load borrows of the engine, unless it is dismissed.
  struct Undo {
    explicit Undo(Engine& its_engine);
    Undo(const Undo&) = delete;
    Undo& operator=(const Undo&) = delete;
    ~Undo();

    Engine* engine;
    std::int64_t tick;
    Random random;
  };

  void check_header(const Snapshot& snapshot) const;
  /// Returns whether that has undone something that boot did to the host.
  bool restore_host(const Graph& graph);
  void restore_state(const Graph& graph, Datum saved, GameState& state, Restorer& restorer);
  void restore_tasks(lua_State* L, const Graph& graph, Datum saved, Restorer& restorer);
  void report_orphans(GameState& state);
  void migrate(std::int64_t from);

  Engine& engine_;
  Undo undo_;
  std::optional<Engine::HostUndo> host_undo_;
  std::shared_ptr<const Program> program_;
  bool is_reload_;
  Engine::Stack states_;
  LoadReport report_;
};

}  // namespace moonstate::detail
