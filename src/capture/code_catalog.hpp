#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "graph/function_name.hpp"
#include "vm/layout/call_site.hpp"

// The names that saves give to a game's code. In go the facts of compiled files; out come functions, by their
// prototypes or by their names. It touches no lua_State.
namespace moonstate::detail {

/// One `function ... end` of a file.
struct FunctionCode {
  std::string file;
  /// Its `$fn`: `file:outer/inner`, or the file alone for its top level.
  std::string name;
  /// Its `$code`.
  std::string fingerprint;
  /// Its `$nth`: its place among the functions of that name, from 1; 0 if it is the only one.
  int nth = 0;
  /// Its place among the functions of its file, and so in that file's outline.
  std::size_t index = 0;
  FunctionFacts facts;
  /// Its `name` for people.
  std::string title = {};

  std::string full_name() const { return nth == 0 ? name : name + "#" + std::to_string(nth); }
};

/// The functions that have one `$fn`.
struct Namesakes {
  /// In the order of the source.
  std::vector<const FunctionCode*> all;
  /// By the first half of their `$code`; and by its second half or their shape.
  std::unordered_map<std::string, std::vector<const FunctionCode*>> by_fingerprint;
  std::unordered_map<std::string, std::vector<const FunctionCode*>> by_shape;
};

struct FileCode {
  /// The top level first, then the rest in the order of the source. None if the file cannot be compiled.
  std::vector<FunctionCode> functions;
  /// Why it cannot be.
  std::string failure;
  std::map<std::string, Namesakes, std::less<>> by_name;
  std::multimap<int, const FunctionCode*> by_line;
  /// Those whose titles are not their names.
  std::multimap<std::string_view, const FunctionCode*> by_title;
  /// Locals that it sets to something that it did not make there.
  std::set<std::string, std::less<>> alias_locals;
};

class CodeCatalog {
 public:
  using Files = std::map<std::string, std::shared_ptr<const FileCode>, std::less<>>;

  /// `compile` is asked for a file that has not been added, and throws Error if it cannot. Tests without a
  /// Lua give their own `read_site`.
  explicit CodeCatalog(
      std::function<ChunkFacts(const std::string& file)> compile,
      std::function<std::optional<CallSite>(const Prototype*, std::int64_t)> read_site = call_site)
      : compile_(std::move(compile)), read_site_(std::move(read_site)) {}

  /// For another thread: it has the same files, and compiles no more.
  CodeCatalog(Files files, std::function<std::optional<CallSite>(const Prototype*, std::int64_t)> read_site);

  bool has(std::string_view file) const { return files_.contains(file); }
  const Files& files() const { return files_; }
  void add(const std::string& file, ChunkFacts facts);
  /// The files that it has so far stay through `forget_late_files`.
  void end_boot() { late_files_.clear(); }
  /// After a rollback, when their chunks may be gone.
  void forget_late_files();

  void forget(std::string_view file);

  const FunctionCode* find(const Prototype* prototype) const;
  /// The function of a file that has the same code as one which was compiled apart. Null if none has.
  const FunctionCode* find_same_code(std::string_view path, const Prototype* prototype);
  const FileCode& file(std::string_view path);
  /// By its title; or by its `$fn`, and among namesakes `#` and its `$nth`. Null if there is none.
  const FunctionCode* find_named(std::string_view name);
  /// Null unless a function can wait at that instruction.
  const CallSite* site(const FunctionCode& function, std::int64_t at);

  /// The instruction of the site that has this `ordinal`.
  static std::optional<int> find_call(const FunctionCode& function, bool iterates, std::size_t ordinal);

  /// Whether a file sets this local or global to something that it did not make there.
  bool is_alias(std::string_view file, std::string_view local) const;
  bool is_alias(std::string_view global) const { return alias_globals_.contains(global); }

 private:
  std::function<ChunkFacts(const std::string&)> compile_;
  std::function<std::optional<CallSite>(const Prototype*, std::int64_t)> read_site_;
  Files files_;
  /// Apart from the others, so that a file which cannot be compiled now may be added later.
  std::map<std::string, FileCode, std::less<>> failed_files_;
  std::set<std::string> late_files_;
  std::set<std::string, std::less<>> alias_globals_;
  std::unordered_map<const Prototype*, const FunctionCode*> by_prototype_;
  std::map<std::pair<const FunctionCode*, std::int64_t>, std::optional<CallSite>> sites_;
};

}  // namespace moonstate::detail
