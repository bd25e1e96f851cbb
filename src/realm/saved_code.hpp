#pragma once

#include "realm/realm.hpp"

// What must go with a state's functions, into a save or another state, besides their names.

namespace moonstate::detail {

struct SavedCode {
  LoadedTexts texts;
  std::set<std::string, std::less<>> repeated_files;

  /// While the captured state's catalog is as it was then.
  static SavedCode of(const Origins& origins);
  /// From one of a save's `states`. Fails if that has texts, and the game does not allow them.
  static SavedCode read(const Graph& document, Datum state, const Manifest& manifest);
  /// As members of such a state.
  void write(Graph& graph, std::vector<Field>& fields) const;
  /// Before those functions are resolved there.
  void give_to(Realm& state) const;
};

}  // namespace moonstate::detail
