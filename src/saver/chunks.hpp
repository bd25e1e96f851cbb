#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "capture/code_catalog.hpp"
#include "saver/boot_watch.hpp"

namespace moonstate::detail {

/// Knows the code that an engine has really run. A chunk is one of the Source's files if it has that file's
/// code, whatever it is called; and otherwise a file of its own, which only a boot can make.
class Chunks {
 public:
  /// Before the name of a chunk that is known by its contents, and so follows no patch.
  static constexpr std::string_view by_contents = "load#code";

  Chunks(Runtime& runtime, BootWatch& watch, CodeCatalog& catalog)
      : runtime_(runtime), watch_(watch), catalog_(catalog) {}

  /// Names the chunks that the watch has seen run.
  void end_boot();
  /// For a text or bytecode that the engine is about to run under that name.
  void learn(std::string_view name, std::string_view bytes);
  /// Null if it is of no chunk that is known.
  const FunctionCode* identify(const Prototype* function);

  /// Today's name of each chunk that formats 1 and 2 knew otherwise, by its place among its namesakes.
  std::map<std::string, std::string, std::less<>> former_names;

 private:
  struct Chunk {
    Raw closure;
    std::string name;
    /// 0 for one that has a file's name, or no functions.
    std::uint64_t stripped_hash = 0;
  };

  std::vector<Chunk> list_chunks() const;
  std::string find_file(const Chunk& chunk);
  void add_own_chunk(const Chunk& chunk, const std::string& name) const;
  void add_rerun(const std::string& file, const std::string& text);
  const FunctionCode* find_in_reruns(const std::string& file, const Prototype* function);
  const FunctionCode* find_in_any_file(const Prototype* function);

  Runtime& runtime_;
  BootWatch& watch_;
  CodeCatalog& catalog_;
  /// The functions of boot's chunks that are files under other names: by the engine's prototype, a file and
  /// an index.
  std::unordered_map<const Prototype*, std::pair<std::string, std::size_t>> twins_;
  std::optional<std::multimap<std::uint64_t, std::string>> files_by_code_;
  /// By a file, the names of its later texts.
  std::map<std::string, std::vector<std::string>> reruns_;
};

}  // namespace moonstate::detail
