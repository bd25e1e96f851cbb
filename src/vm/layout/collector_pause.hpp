#pragma once

#include <cstddef>

struct lua_State;

namespace moonstate::detail {

/// Keeps the collector stopped, so that objects known only by address stay where they are. What is allocated
/// meanwhile counts toward its next step, as it would have.
class CollectorPause {
 public:
  explicit CollectorPause(lua_State* L);
  CollectorPause(const CollectorPause&) = delete;
  CollectorPause& operator=(const CollectorPause&) = delete;
  ~CollectorPause();

 private:
  lua_State* L_;
  bool was_running_;
  /// The size of the heap, in bytes, at which the next step is due.
  std::ptrdiff_t threshold_ = 0;
};

}  // namespace moonstate::detail
