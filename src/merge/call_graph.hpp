#pragma once

#include <deque>
#include <map>
#include <set>

#include "syntax/call_effects.hpp"
#include "syntax/source_file.hpp"
#include "syntax/usage.hpp"

namespace moonstate::detail {

struct ParsedFile {
  std::string path;
  std::shared_ptr<const SourceFile> source;
  FileSyntax syntax;
};

/// A file, and a place in its outline.
using FunctionKey = std::pair<const ParsedFile*, std::size_t>;

/// Which of a program's functions call which, as far as their names tell.
class CallGraph {
 public:
  static constexpr std::size_t to_its_end = SIZE_MAX;
  /// For each function, the step before which it counts.
  using Functions = std::map<FunctionKey, std::size_t>;
  /// Those that each run of the caller makes, and that can reach only one function; of these, the calls on
  /// `self`; or any that may happen.
  enum class Calls : std::uint8_t { sure, sure_on_self, possible };

  CallGraph(const std::deque<ParsedFile>& files, const Usage& usage);

  /// Adds all that those functions lead to by such calls, short of the `barred` ones.
  void add_callees(Functions& functions, Calls which, const Functions& barred = {}) const;

 private:
  struct Call {
    const FileSyntax::Call* syntax;
    bool is_always_made;
  };

  std::vector<FunctionKey> targets_of(const ParsedFile& file, const FileSyntax::Call& call,
                                      Calls which) const;

  const Usage& usage_;
  /// By a file, or by null for all of them, and a function's own name.
  std::map<std::pair<const ParsedFile*, std::string_view>, std::vector<FunctionKey>> by_name_;
  std::map<FunctionKey, std::vector<Call>> calls_;
};

}  // namespace moonstate::detail
