#pragma once

#include <map>
#include <string>
#include <vector>

#include "syntax/source_file.hpp"

namespace moonstate::detail {

/// New names for data, each kind by its old names.
struct DataRenames {
  using Names = std::map<std::string, std::string, std::less<>>;

  bool is_empty() const {
    return globals.empty() && locals.empty() && fields.empty() && events.empty() && ids.empty();
  }
  DataRenames reversed() const;

  Names globals;
  /// As `file:name`.
  Names locals;
  Names fields;
  Names events;
  /// Strings, wherever they stand.
  Names ids;
};

/// What things of a save are called today: one step for each version, and each step's renames all at once.
class Renames {
 public:
  enum class Kind { file, state, member, record, global, field, event, game };
  using Names = std::map<std::string, std::string, std::less<>>;

  /// By its spelling: `lib/a.lua`, `states/town`, `lib/a.lua:reward`, `lib/a.lua:#sword`, `Enemy`, `.gold`,
  /// `event:door_open` or `game:Old Name`.
  static Kind kind_of(std::string_view name);
  static constexpr std::string_view state_prefix = "states/";
  static constexpr std::string_view record_mark = ":#";
  static constexpr std::string_view event_prefix = "event:";
  static constexpr std::string_view game_prefix = "game:";

  /// Each key is of its value's kind.
  void add_step(const Names& renamed, const SourceTree& today);
  /// With a last step, for chunks that are no files.
  Renames with_chunks(const Names& chunks) const {
    Renames all = *this;
    if (!chunks.empty()) all.steps_.push_back({chunks, {}, {}});
    return all;
  }
  bool is_empty() const { return steps_.empty(); }

  struct Followed {
    std::string name;
    /// Whether it has itself been renamed, and not only its file.
    bool is_own = false;
  };
  /// For any name but a global's, and for a module's; through the steps from `first` on.
  Followed follow(std::string_view name, std::size_t first = 0) const;
  std::string follow_global(std::string_view name, std::size_t first = 0) const;
  /// What the steps from `first` on do to globals, fields and events.
  DataRenames data_from(std::size_t first) const;

  /// The keys of all steps that are records.
  const std::vector<std::string>& records() const { return records_; }

 private:
  struct Version {
    Names names;
    /// The beginnings of the files and modules of states.
    Names prefixes;
    /// And fields, events and the game, as they are spelt.
    Names globals;

    std::string owner_now(std::string_view owner) const;
  };

  std::vector<Version> steps_;
  std::vector<std::string> records_;
};

}  // namespace moonstate::detail
