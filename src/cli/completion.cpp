#include "cli/completion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace moonstate::cli {
namespace {

/// For bash and zsh alike: sets `choices` from `command`, `previous` and `word`.
std::string choosing_code(const std::vector<Vocabulary>& commands) {
  std::string names;
  std::string cases;
  for (const Vocabulary& each : commands) {
    names += each.command + " ";
    for (const auto& [previous, choices] : each.choices)
      cases += fmt::format("    '{} {}') choices='{}' ;;\n", each.command, previous, fmt::join(choices, " "));
    cases += fmt::format("    '{} '*) [[ $word == -* ]] && choices='{}' ;;\n", each.command,
                         fmt::join(each.flags, " "));
  }
  return fmt::format(
      "  local choices=\n  case \"$command $previous\" in\n    ' '*) choices='{}--help --version' ;;\n{}  "
      "esac\n",
      names, cases);
}

std::string fish_script(const std::vector<Vocabulary>& commands) {
  std::string script = "complete -c moonstate -n __fish_use_subcommand -l help -l version\n";
  for (const Vocabulary& each : commands) {
    script += fmt::format("complete -c moonstate -n __fish_use_subcommand -f -a {} -d {:?}\n", each.command,
                          each.help);
    const std::string start =
        fmt::format("complete -c moonstate -n '__fish_seen_subcommand_from {}'", each.command);
    for (const std::string& flag : each.flags) {
      if (!each.choices.contains(flag)) script += fmt::format("{} -l {}\n", start, flag.substr(2));
    }
    for (const auto& [previous, choices] : each.choices)
      script += fmt::format("{} {} -a '{}'\n", start,
                            previous == each.command ? "-f" : "-x -l " + previous.substr(2),
                            fmt::join(choices, " "));
  }
  return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const std::vector<Vocabulary>& commands) {
  if (shell == "fish") return fish_script(commands);
  if (shell == "zsh") {
    return R"(#compdef moonstate
_moonstate() {
  local command= previous=$words[CURRENT-1] word=$words[CURRENT]
  ((CURRENT > 2)) && command=$words[2]
)" + choosing_code(commands) +
           R"(  if [[ -n $choices ]]; then compadd -- ${=choices}; else _files; fi
}
if [[ $funcstack[1] == _moonstate ]]; then _moonstate; else compdef _moonstate moonstate; fi
)";
  }
  return R"(_moonstate() {
  local command= previous=${COMP_WORDS[COMP_CWORD-1]} word=${COMP_WORDS[COMP_CWORD]}
  ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}
)" + choosing_code(commands) +
         R"(  COMPREPLY=($(compgen -W "$choices" -- "$word"))
  return 0
}
complete -o default -F _moonstate moonstate
)";
}

}  // namespace moonstate::cli
