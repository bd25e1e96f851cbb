#pragma once

#include "support/fake_state.hpp"
#include "upgrade/identity/item_step.hpp"

namespace support {

/// What a rule makes of the item at `place` of one list, in another: its place there, "ambiguous", "gone", or
/// "no answer".
inline std::string verdict_of(ItemRule* rule, const std::string& before, std::size_t place,
                              const std::string& after) {
  const FakeState old(R"("list": )" + before);
  const FakeState patched(R"("list": )" + after);
  ItemList old_list(old.boot(), old.at("list"), false);
  ItemList list(patched.boot(), patched.at("list"), false);
  Graph document;
  const Datum step = write_item_step(document, old_list, place, false);
  const std::optional<ItemMatch> match = rule(list, read_item_step(document, step));
  if (!match) return "no answer";
  if (match->place) return std::to_string(*match->place);
  return match->is_ambiguous ? "ambiguous" : "gone";
}

/// The same for the function `f` at `place`: its place among today's, or -1.
inline int verdict_of(FunctionRule* rule, const std::vector<FakeFunction>& before, std::size_t place,
                      const std::vector<FakeFunction>& after) {
  FakeState old(R"("globals": {})", before);
  FakeState patched(R"("globals": {})", after);
  const FunctionCode& saved = *old.namesakes("f").all.at(place);
  const FunctionCode* found = rule(patched.namesakes("f"), {saved.name, saved.fingerprint, saved.nth});
  return found == nullptr ? -1 : found->facts.line - 1;
}

}  // namespace support
