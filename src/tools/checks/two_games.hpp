#pragma once

#include <map>
#include <set>

#include "tools/checks/trial.hpp"

namespace moonstate::detail {

/// What one cause has in all its problems: a value's path, and what an error says of values, differ among
/// ticks.
std::string cause_of(const Problem& problem);
/// With `[*]` for each position in a list.
std::string any_item_in(std::string_view path);

/// The old game and the patched one, each played from the start: the measure of a save that is carried from
/// the one to the other. Once it is made, any thread may read it.
class TwoGames {
 public:
  struct Turn {
    /// The lines that both printed.
    std::vector<std::string> printed;
    /// Whether they printed nothing else.
    bool have_same_output = false;
    /// Whether, so far, they have waited alike, printed as often, and drawn the same numbers.
    bool are_in_step = false;
    bool have_same_chance = false;
    /// The states are kept where this is set.
    bool has_old_save = false;
    std::optional<std::uint64_t> old_checksum, new_checksum;
  };

  TwoGames(const Source& old, const Source& patched, const VerifyOptions& options,
           const std::function<Options(bool)>& make_options);

  const Turn& at(std::int64_t turn) const { return turns_.at(static_cast<std::size_t>(turn - first_turn)); }
  std::int64_t last_turn() const { return first_turn + std::ssize(turns_) - 1; }
  Snapshot state(std::int64_t turn, bool is_patched) const;
  /// Whether the two ever differ at that path, above it or below it.
  bool is_disputed(const std::string& path) const;

  std::int64_t first_turn = 0;
  /// The input as a whole session, so that a save finds the slots and the clocks that the old game did.
  Recording session;
  /// By their causes, those of the patched game.
  std::map<std::string, PatchReport::Finding> errors;

 private:
  void compare(Trial& old, Trial& patched, Turn& turn);
  void keep(std::int64_t turn, bool is_patched, const Snapshot& state) const;

  Limits limits_;
  std::vector<Turn> turns_;
  std::set<std::string> disputed_;
  /// A long run's states would not fit in memory.
  ScratchSlots states_;
};

}  // namespace moonstate::detail
