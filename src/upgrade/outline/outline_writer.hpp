#pragma once

#include "syntax/source_file.hpp"
#include "upgrade/baseline/baseline.hpp"

// In go a program's files and what a document refers to in them; out comes its `outline`. This folder also
// reads that again, and touches no lua_State.
namespace moonstate::detail {

class OutlineWriter {
 public:
  /// On the game's thread, before the capture is named. All else may run on any.
  void add_state(const Graph& graph, const StateCapture& captured, const CodeCatalog& catalog,
                 const SourceTree& sources);

  void add_function(const FunctionCode& code);
  /// The root of a name, which a load must find even if its file has moved.
  void add_root(std::string_view label);
  Datum write(Graph& graph) const;

 private:
  struct Waits {
    const FunctionCode* code = nullptr;
    std::map<int, CallSite> sites;
  };
  struct File {
    std::shared_ptr<const SourceFile> source;
    /// Of each state that has compiled it. This keeps them, whatever the game does meanwhile.
    std::vector<std::shared_ptr<const FileCode>> codes;
    /// Empty unless it has run.
    std::string module;
    bool has_root = false;
    bool is_late = false;
    bool has_run_by_path = false;
    /// By their places in the file.
    std::map<std::size_t, const FunctionCode*> functions;
    std::map<std::size_t, Waits> waits;

    bool is_listed() const { return source && (!module.empty() || has_run_by_path || !functions.empty()); }
    /// False where the outline cannot be trusted, so that a load goes by format 1's rules.
    bool has_outline() const {
      return source && !codes.empty() && source->outline().size() == codes[0]->functions.size();
    }
  };
  using BodyCounts = std::unordered_map<Sign, int>;

  BodyCounts count_bodies() const;
  static void add_functions(Graph& graph, const File& file, const BodyCounts& counts,
                            std::vector<Field>& fields);
  static Datum write_late(Graph& graph, const SourceFile& source);
  static Datum write_waits(Graph& graph, const FunctionOutline& function, const Waits& waits);

  std::map<std::string, File, std::less<>> files_;
  std::map<std::string, std::string, std::less<>> files_of_modules_;
};

}  // namespace moonstate::detail
