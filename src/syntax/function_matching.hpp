#pragma once

#include <compare>
#include <map>
#include <set>
#include <unordered_map>

#include "syntax/sibling_matching.hpp"
#include "syntax/source_file.hpp"

namespace moonstate::detail {

/// What is known of one file of an older program.
struct OldFile {
  std::string hash;
  /// Its top level first, if any is known, and parents before their children. Where one function is listed,
  /// so are all its siblings.
  std::vector<FunctionSigns> functions;
};
/// The files that it had run, by their paths.
using OldProgram = std::map<std::string, OldFile, std::less<>>;

/// A function of today's program, by its index in its file's outline.
struct FunctionAt {
  std::string file;
  std::size_t index = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): the check misreads the comparison that the compiler writes.
  friend auto operator<=>(const FunctionAt&, const FunctionAt&) = default;
};

/// Finds an older program's functions in today's, from the top and parent by parent.
class FunctionMatching {
 public:
  struct Result {
    std::optional<FunctionAt> found;
    /// Without that: those between which the evidence is split. None if it is gone.
    std::vector<FunctionAt> candidates;
    /// Where it follows its declared name to another body: the function that has its old body.
    std::optional<FunctionAt> old_body;
    /// Whether `found` only has its text, and may be another old function itself.
    bool is_twin = false;
  };

  /// `running` are files that today's program is known to run, besides the old one's. Any other may be a copy
  /// that nothing uses, so a function is sought there last.
  FunctionMatching(const OldProgram& old, const SourceTree& today, std::set<std::string> running);

  Result find(const std::string& file, std::size_t index);
  /// Whether a new function is already known to be some old one.
  bool is_taken(const FunctionAt& function) const { return taken_.contains(function); }

 private:
  /// The children of one old function, matched with those of its new one.
  struct Family {
    std::optional<FunctionAt> parent;
    std::vector<std::size_t> new_children;
    std::optional<SiblingMatching> matching;
  };
  struct FileMatch {
    std::vector<std::optional<FunctionAt>> found;
    /// By old function: its children; and its place among its siblings.
    std::vector<std::vector<std::size_t>> children;
    std::vector<std::size_t> places;
    std::map<std::size_t, Family> families;
  };

  const FunctionSigns& signs_of(const FunctionAt& function) const;
  FileMatch& match_file(const std::string& file);
  void match_children(const OldFile& old, FileMatch& match, std::size_t parent);
  void match_across_wrappers(const OldFile& old, FileMatch& match, std::size_t parent);
  void settle(FileMatch& match, std::size_t old, const FunctionAt& found);
  const std::vector<FunctionAt>& functions_with_body(Sign body, bool is_running = true);
  std::optional<FunctionAt> find_moved(const FunctionSigns& old, bool is_running = true);
  std::optional<FunctionAt> find_in_other_parent(const std::string& file, const FunctionSigns& old);
  std::optional<FunctionAt> find_far(const std::string& file, const FunctionSigns& old);
  const std::vector<std::size_t>& children_of(const FunctionAt& parent);
  bool was_another_function(const FunctionSigns& now);

  const OldProgram& old_;
  const SourceTree& today_;
  std::set<std::string> running_;
  std::map<std::string, FileMatch> files_;
  std::set<FunctionAt> taken_;
  /// These are filled at first use.
  std::map<bool, std::unordered_map<Sign, std::vector<FunctionAt>>> by_body_;
  std::optional<std::set<Sign>> old_bodies_;
  std::map<std::string, std::vector<std::vector<std::size_t>>> new_children_;
  std::map<std::string, std::multimap<std::string_view, std::size_t>> declared_;
};

/// The new path of each old file that is gone from its own and has clearly moved.
std::map<std::string, std::string> find_moved_files(const OldProgram& old, const SourceTree& today);

/// Whether a `$fn` lacks the name that a function is declared with, as one past 255 constants does.
bool has_lost_its_name(std::string_view saved_name, const FunctionSigns& function);
/// The names of the functions around one and its own, as `Hero.hit/tick`.
std::string declared_name(const std::vector<FunctionSigns>& functions, std::size_t index);

}  // namespace moonstate::detail
