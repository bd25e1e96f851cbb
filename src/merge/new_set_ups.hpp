#pragma once

#include <deque>

#include "merge/call_graph.hpp"
#include "merge/saved_state.hpp"
#include "merge/source_change.hpp"
#include "syntax/nil_uses.hpp"
#include "syntax/set_ups.hpp"
#include "syntax/timers.hpp"

namespace moonstate::detail {

/// The set-ups that a patch has added to functions, and what the source says of each. It knows no objects.
class NewSetUps {
 public:
  static constexpr std::size_t to_its_end = CallGraph::to_its_end;
  using File = ParsedFile;
  struct Use : NilUse {
    const File* file = nullptr;

    std::size_t function() const { return file->syntax.places[token].function; }
    int line() const { return file->syntax.tokens[token].line; }
    /// For one that assigns: the first token of the value.
    std::string_view value() const { return file->syntax.tokens[token + 2].text; }
  };
  /// As in `self.sword:swing()`.
  struct MethodCall {
    SetUp set_up;
    const Token* method = nullptr;
  };
  /// A subject, with its set-ups parted into those that the old program had and the rest.
  struct Site {
    const File* file = nullptr;
    Subject subject;
    std::vector<SetUp> olds, news;
    /// Those of the `olds` that the old program had in another place, which may have been for another object.
    std::vector<SetUp> moved;
    /// For a function that the patch has edited: the methods that its class now calls on what the old set-ups
    /// make.
    std::vector<MethodCall> method_calls;
    /// Whether its function makes each object of a class ready.
    bool is_constructor = false;
    /// The step before which its function is known to have run; 0 if none is.
    std::size_t has_run_to = 0;

    bool has_changed() const { return !news.empty() || !moved.empty() || !method_calls.empty(); }
    const FunctionOutline& function() const { return file->source->outline()[subject.function]; }
  };

  NewSetUps(SavedState& state, const SourceChange& source);

  /// Those of all the files that have run. None unless one `has_changed`.
  const std::vector<Site>& sites() const { return sites_; }

  /// What a new script sets up counts only where that script reads it.
  bool is_read(const Site& site, const SetUp& set_up) const;
  bool is_assigned_again(const SetUp& set_up) const;
  /// Whether it is a line above a wait, whose nil only the rest of that function would see, and bear.
  bool is_tasks_own_affair(const Site& site, const SetUp& set_up) const;
  /// For a value that lasts only until a timer changes it, as a fade does: that change. No such timer waits
  /// for an old object.
  const Use* find_ending(const Site& site, const SetUp& set_up) const;
  /// Whether no function assigns a field of that name, but to a table that it makes or constructs.
  bool is_only_given_at_birth(std::string_view name) const { return !changed_fields_.contains(name); }
  /// Whether two sites have the same new set-ups, token for token.
  static bool add_the_same(const Site& a, const Site& b);
  /// Whether only that function sets it, so that where it is there, the function has run.
  bool is_witness(const Site& site, const SetUp& set_up) const;
  bool can_bear_nil_somewhere(const SetUp& set_up) const;
  /// A use that the patch has written, and that would fail on a nil. Null if there is none.
  const Use* find_failing_use(const Site& site, const SetUp& set_up) const;
  /// Whether `loaded`, or a function that it calls, assigns it.
  bool is_set_on_load(const Site& site, const SetUp& set_up) const;
  /// Whether the function has changed the value again, as far as it has run.
  static bool is_changed_later(const Site& site, const SetUp& set_up);

 private:
  void add_file(const std::string& path);
  bool is_in_new_place(const Site& site, const SetUp& set_up) const;
  void find_uses();
  std::map<FunctionKey, std::size_t> find_started() const;
  void find_method_calls(const File& file, std::span<Site> sites) const;
  void find_roles();
  void find_changed_fields();
  std::span<const Use> uses_of(const SetUp& set_up) const;

  SavedState& state_;
  const SourceChange& source_;
  std::deque<File> files_;
  /// Those that have yet to run in this state, and may use its objects all the same.
  std::deque<File> other_files_;
  std::vector<Site> sites_;
  std::set<std::string_view> changed_fields_;
  mutable std::map<const File*, Timers> timers_;
  /// What `loaded` may run, but for the making of new objects.
  CallGraph::Functions run_on_load_;
  std::map<std::pair<FileSyntax::Role, std::string_view>, std::vector<Use>> uses_;
};

}  // namespace moonstate::detail
