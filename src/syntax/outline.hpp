#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "syntax/file_syntax.hpp"

// In goes Lua source text; out come its outline, and the matching of an old outline with a new one. This
// folder knows nothing of a lua_State, of bytecode or of saves.
namespace moonstate::detail {

/// A hash of some tokens. Saves hold these, so they have only 36 bits.
using Sign = std::uint64_t;
inline constexpr int sign_bits = 36;

/// The least hashes of a function's words and pairs of words, ascending. Functions that are alike share many.
using Sketch = std::vector<std::uint32_t>;
inline constexpr std::size_t sketch_size = 16;
inline constexpr int sketch_bits = 18;

/// What tells a function from others, and so all that a save knows of it.
struct FunctionSigns {
  /// The index of the function around it; -1 for a file's top level, which comes first.
  int parent = -1;
  /// What it is declared as or assigned to, such as `Hero:hit`; or else what it is passed to:
  /// `timer.after()`.
  std::string name;
  /// Whether the name is its own, as that of what it is passed to is not.
  bool is_declared = false;
  /// Of its tokens, with those of the functions in it.
  Sign body = 0;
  /// A save may leave out the next three for a function that is declared.
  Sign setting = 0;
  Sign body_without_numbers = 0;
  Sketch sketch;
  /// Of the conditions of the `if`s around it, and of the variable or key to which its expression goes. 0 for
  /// none.
  Sign branch = 0;
  Sign target = 0;
  /// In a save: no other function that the game had run had this body.
  bool was_unique = false;
};

/// One thing that a function does, or where a block of it opens or ends. They stand in the order of the
/// source, and a call where it closes.
struct Step {
  enum Kind : char {
    call = 'c',
    call_statement = 'C',
    tail_call = 't',
    statement = 's',
    /// A statement that may run twice or never without harm: a jump, or a local that is a literal.
    idle_statement = 'i',
    then_block = 'T',
    /// It ends the `then` block. An `elseif` is an `else` around an `if`.
    else_block = 'E',
    /// A `while` or a `repeat`, with its condition inside.
    loop = 'L',
    numeric_loop = 'N',
    generic_loop = 'G',
    end = '.',
  };

  Kind kind = end;
  Sign text = 0;
  Sign text_without_literals = 0;
  /// Of what a call calls, what a statement assigns to, or a loop's variables.
  Sign head = 0;
  /// For a call: of what its statement has begun before it, less the text of strings.
  Sign begun = 0;
  int line = 0;

  bool is_call() const { return kind == call || kind == call_statement || kind == tail_call; }
  bool is_loop() const { return kind == loop || kind == numeric_loop || kind == generic_loop; }
};

/// A name's use, at the step by which it has happened.
struct NameUse {
  std::size_t step = 0;
  bool is_write = false;
};

struct Local {
  /// A `for` has hidden locals, which Lua calls this.
  static constexpr std::string_view loop_state = "(for state)";

  std::string_view name;
  /// It is in scope from the one step to just before the other.
  std::size_t first_step = 0;
  std::size_t end_step = 0;
  /// Lua may give such a local no register.
  bool is_constant = false;
  /// The source of its initialiser, if that is a literal.
  std::optional<std::string> literal;
  /// The tokens of its initialiser; and the function that this is, if it is one.
  FileSyntax::Span value;
  std::optional<std::size_t> function;
  /// In the functions inside too.
  std::vector<NameUse> uses;
};

struct FunctionOutline {
  FunctionSigns signs;
  int line = 0;
  /// The step of the function around it at which it stands.
  std::size_t step = 0;
  std::vector<Step> steps;
  /// The steps of its calls; and those of its generic `for` loops, in the order in which they end. Lua's
  /// instructions for them have the same order.
  std::vector<std::size_t> calls;
  std::vector<std::size_t> generic_loops;
  /// In the order of their declarations.
  std::vector<Local> locals;
  /// The uses of globals and upvalues.
  std::vector<std::pair<std::string_view, NameUse>> outer_uses;
  /// The globals that it assigns by their names.
  std::vector<std::string_view> assigned_globals;
  /// The step of the first label to which a `goto` jumps back.
  std::optional<std::size_t> first_repeated_step;
};

/// A file's functions in the order of the source, as Lua lists their prototypes.
using Outline = std::vector<FunctionOutline>;

/// The result points into the text. Throws Error, with the line, for what is no Lua.
Outline read_outline(std::string_view text, FileSyntax* syntax = nullptr);

}  // namespace moonstate::detail
