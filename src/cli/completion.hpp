#pragma once

#include <map>
#include <string>
#include <vector>

namespace moonstate::cli {

/// What may be typed after one command.
struct Vocabulary {
  std::string command;
  std::string help;
  std::vector<std::string> flags;
  /// By the word that they follow, which is a flag or the command.
  std::map<std::string, std::vector<std::string>> choices;
};

/// For "bash", "zsh" or "fish". Where it has no words to offer, the shell offers files.
std::string completion_script(const std::string& shell, const std::vector<Vocabulary>& commands);

}  // namespace moonstate::cli
