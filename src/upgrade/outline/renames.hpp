#pragma once

#include <map>
#include <string>
#include <vector>

#include "syntax/source_file.hpp"

namespace moonstate::detail {

/// What things of a save are called today: one step for each version, and each step's renames all at once.
class Renames {
 public:
  enum class Kind { file, state, member, record, global };
  using Names = std::map<std::string, std::string, std::less<>>;

  /// By its spelling: `lib/a.lua`, `states/town`, `lib/a.lua:reward`, `lib/a.lua:#sword` or `Enemy`.
  static Kind kind_of(std::string_view name);
  static constexpr std::string_view state_prefix = "states/";
  static constexpr std::string_view record_mark = ":#";

  /// Each key is of its value's kind.
  void add_step(const Names& renamed, const SourceTree& today);
  bool is_empty() const { return steps_.empty(); }

  struct Followed {
    std::string name;
    /// Whether it has itself been renamed, and not only its file.
    bool is_own = false;
  };
  /// For any name but a global's, and for a module's; through the steps from `first` on.
  Followed follow(std::string_view name, std::size_t first = 0) const;
  std::string follow_global(std::string_view name, std::size_t first = 0) const;
  /// The keys of all steps that are records.
  const std::vector<std::string>& records() const { return records_; }

 private:
  struct Version {
    Names names;
    /// The beginnings of the files and modules of states.
    Names prefixes;
    Names globals;

    std::string owner_now(std::string_view owner) const;
  };

  std::vector<Version> steps_;
  std::vector<std::string> records_;
};

}  // namespace moonstate::detail
