#pragma once

#include "vm/layout/collector_pause.hpp"
#include "vm/layout/heap_view.hpp"
#include "vm/protect.hpp"

namespace moonstate::detail {

/// The view of a live state, with the way from its stack to a Raw and back. Where the layout is unknown it
/// reads tables through the public API. Use it in protected calls, while the collector is stopped.
class Inspector final : public HeapView {
 public:
  explicit Inspector(lua_State* L);

  /// Works on the stack of another thread of the same state from now on, and forgets what it has read.
  void move_to(lua_State* L);
  void release() { seen_.release(); }
  Raw at(int index) const;
  void push(Raw value) const;

  bool knows_layout() const override { return direct_; }
  std::string_view text(Raw string) const override;
  std::string_view bytes_of(Raw userdata) const override;
  Raw metatable(Raw table) const override;
  bool read(Raw table, std::vector<Raw>& items, std::vector<RawField>& fields) const override;

 private:
  lua_State* L_;
  bool direct_;
  /// Without the layout, the way back from an address to its object.
  mutable ScratchTable seen_;
};

/// Needs the layout. Never raises.
void push_raw(lua_State* L, Raw value);

/// The n of a table whose only keys are 1..n; -1 for any other. Never raises.
lua_Integer sequence_length(lua_State* L, int index);

}  // namespace moonstate::detail
