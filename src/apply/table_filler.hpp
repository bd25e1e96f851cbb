#pragma once

#include <array>

#include "graph/graph.hpp"
#include "vm/layout/table_template.hpp"

namespace moonstate::detail {

/// Gives tables the items and fields of their nodes, as fast as the layout allows. It may raise.
class TableFiller {
 public:
  TableFiller(lua_State* L, const Inspector& inspector, const Graph& document)
      : L_(L), inspector_(inspector), document_(document), template_places_(document.shape_count()) {}

  /// Fills the table on top. One that `is_new` was made with room for its entries, and has none yet.
  /// `push(datum)` pushes a key or a value.
  template <typename Push>
  void fill(NodeId id, bool is_new, Push push) {
    const int table = lua_gettop(L_);
    const auto items = document_.items(id);
    for (std::size_t at = 0; at < items.size();) {
      if (const std::size_t run = is_new ? store_run_of_numbers(items, at) : 0; run != 0) {
        at += run;
        continue;
      }
      push(items[at]);
      lua_rawseti(L_, table, static_cast<lua_Integer>(++at));
    }
    auto keys = document_.keys(id);
    while (!keys.empty() && keys[0].is(Kind::tag)) keys = keys.subspan(1);
    if (keys.empty()) return;
    const auto values = document_.values(id).last(keys.size());
    std::uint32_t& place = template_places_[document_.shape(id)];
    if (is_new && place >= first_template) {
      for (const Datum value : values) push(value);
      if (templates_[place - first_template].fill(L_, table)) return;
      lua_settop(L_, table);
    }
    for (std::size_t i = 0; i < keys.size(); ++i) {
      push(keys[i]);
      push(values[i]);
      lua_rawset(L_, table);
    }
    if (is_new && place < first_template && ++place == first_template) place = make_template(keys);
  }

 private:
  /// Returns how many it stored.
  std::size_t store_run_of_numbers(std::span<const Datum> items, std::size_t first);
  /// From the table on top. Returns what its shape's place is from now on.
  std::uint32_t make_template(std::span<const Datum> keys);

  lua_State* L_;
  const Inspector& inspector_;
  const Graph& document_;
  /// By shape: how many tables have had it; or, from `first_template` on, its place in `templates_`.
  static constexpr std::uint32_t first_template = 4;
  std::vector<std::uint32_t> template_places_;
  std::vector<TableTemplate> templates_;
  std::vector<Raw> keys_;
  std::array<Raw, 128> numbers_;
};

}  // namespace moonstate::detail
