#pragma once

#include <map>

#include "base/hash.hpp"
#include "syntax/token_hashes.hpp"

namespace moonstate::detail {

/// Gathers the steps, the locals and the tokens of the function that the parser is in.
class FunctionBuilder {
 public:
  FunctionBuilder(FunctionBuilder* outer, std::size_t index) : outer_(outer), index_(index) {}

  std::size_t index() const { return index_; }
  /// The place of the next token, by which the calls below say where something starts.
  std::size_t here() const { return tokens.size(); }

  /// What a call in the next tokens has begun starts here.
  void begin_statement() { statement_start_ = here(); }
  /// Its text runs from `first` to here, and its head from there to `head_end`. Returns its index.
  std::size_t add_step(Step::Kind kind, int line, std::size_t first, std::size_t head_end);
  /// For the step of a loop, which comes before its condition is known.
  void set_condition(std::size_t step, std::size_t first);
  void end_block() { outline.steps.emplace_back(); }

  std::size_t open_scope() const { return in_scope_.size(); }
  void close_scope(std::size_t scope);
  /// It is in scope from the next step on.
  Local& declare(std::string_view name);
  void add_label(std::string_view name) { labels_[name] = outline.steps.size(); }
  void add_goto(std::string_view name);

  /// Adds a name's token, and notes its use. Returns what kind of variable it is.
  FileSyntax::Role use(const Token& name);
  /// The name that was used at `place` is assigned to.
  void assign_to(std::size_t place);
  /// The index of the function that a local with a generated name stands for; or nothing.
  std::optional<std::size_t> generated_function(std::string_view name) const;
  void name_generated_function(std::string_view name, std::size_t function) { generated_[name] = function; }

  void add_inner(const FunctionSigns& inner);
  FunctionOutline finish();

  TokenHashes tokens;
  /// That of a function which would begin here.
  Sign branch = 0;
  FunctionOutline outline;

 private:
  /// A use whose step is still to come.
  struct OpenUse {
    std::size_t place;
    std::string_view name;
    /// An index into the locals, unless it is a global or an upvalue.
    std::optional<std::size_t> local;
    bool is_write = false;
  };

  std::optional<std::size_t> find_local(std::string_view name) const;
  void close_uses(std::size_t first, std::size_t step);

  FunctionBuilder* outer_;
  std::size_t index_;
  std::size_t statement_start_ = 0;
  std::vector<std::size_t> in_scope_;
  std::vector<OpenUse> open_uses_;
  std::map<std::string_view, std::size_t> labels_;
  std::map<std::string_view, std::size_t> generated_;
  Hash inner_bodies_;
  Hash inner_bodies_without_numbers_;
};

}  // namespace moonstate::detail
