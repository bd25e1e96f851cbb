#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "vm/raw.hpp"

// What compiled code says of itself. All of it needs the layout.
namespace moonstate::detail {

struct UpvalueFacts {
  std::string name;
  /// It is the file's `_ENV`, or its only captured local of this name, and one that no loop makes anew.
  bool file_level = false;
};

struct FunctionFacts {
  const Prototype* prototype = nullptr;
  /// The declared names around it and its own, joined by '/'. Empty for the file itself.
  std::string name;
  /// Of its instructions, constants and upvalue names, and those of the functions inside it.
  std::uint64_t fingerprint = 0;
  /// Of its own instructions, less the text of strings. While this is the same, so is each register's use.
  std::uint64_t shape = 0;
  std::vector<UpvalueFacts> upvalues;
  int line = 0;
  int parameters = 0;
  bool is_vararg = false;
  int registers = 0;
  /// Its `name` as people know it. The two differ only past a function's 255th constant, and saves hold the
  /// other.
  std::string title = {};
};

struct ChunkFacts {
  /// The file itself first, then its functions in the order of the source.
  std::vector<FunctionFacts> functions;
  /// How many captured locals of each name the file has.
  std::map<std::string, int, std::less<>> locals;
  /// Locals and globals that the file sets to a value that it read from elsewhere.
  std::set<std::string, std::less<>> alias_locals;
  std::set<std::string, std::less<>> alias_globals;
};

ChunkFacts read_chunk_facts(const Prototype* chunk);

/// The line of an instruction.
int line_of(const Prototype* function, int at);

}  // namespace moonstate::detail
