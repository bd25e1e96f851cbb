#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <moonstate/cli.hpp>
#include <random>

#include "base/streams.hpp"
#include "cli/commands.hpp"
#include "cli/completion.hpp"

namespace moonstate::cli {
namespace {

template <typename T, typename Place>
void add_choice(CLI::App& command, const std::string& flag, Place& value,
                const std::map<std::string, T>& choices, const std::string& help) {
  command
      .add_option_function<std::string>(
          flag, [&value, choices](const std::string& word) { value = choices.at(word); }, help)
      ->check(CLI::IsMember(choices));
}

/// CLI11 would read a number with a leading zero as octal.
std::string as_decimal(std::string text) {
  const std::size_t first = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  while (text.size() > first + 1 && text[first] == '0' && text[first + 1] >= '0' && text[first + 1] <= '9')
    text.erase(first, 1);
  return text;
}

/// A random seed is told, so that the run can be repeated.
std::string as_seed(std::string text) {
  if (text != "random") return as_decimal(std::move(text));
  text = std::to_string(std::random_device()());
  say("the seed is " + text);
  return text;
}

CLI::Validator at_least(std::int64_t least) {
  const auto check = [least](std::string& text) {
    text = as_decimal(text);
    const bool is_whole =
        !text.empty() && text.size() < 16 && text.find_first_not_of("0123456789") == std::string::npos;
    return is_whole && std::stoll(text) >= least
               ? ""
               : "must be a whole number, " + std::to_string(least) + " or more, not '" + text + "'";
  };
  return {check, ""};
}

void add_file_limits(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--max-save-bytes", arguments.limits.save_bytes, "The largest save, uncompressed (1 GiB)")
      ->transform(at_least(1))
      ->group("Limits");
  command.add_option("--max-nesting", arguments.limits.nesting, "How deep a save's JSON nests (100)")
      ->transform(as_decimal)
      ->group("Limits");
}

void add_load_options(CLI::App& command, Arguments& arguments) {
  add_choice<StaleTasks>(
      command, "--stale-tasks", arguments.stale_tasks,
      {{"fail", StaleTasks::fail}, {"drop", StaleTasks::drop}, {"restart", StaleTasks::restart}},
      "What a load does with a task that waits in changed code");
  add_choice<Missing>(command, "--missing", arguments.missing,
                      {{"fail", Missing::fail}, {"keep", Missing::keep}},
                      "Whether play goes on with stand-ins for records and functions that are gone");
  add_file_limits(command, arguments);
  command.add_option("--max-lua-bytes", arguments.limits.lua_bytes, "The Lua memory of each state")
      ->transform(at_least(0))
      ->group("Limits");
  command
      .add_option("--max-instructions", arguments.limits.instructions, "What a task may run between waits")
      ->transform(at_least(0))
      ->group("Limits");
}

void add_play_options(CLI::App& command, Arguments& arguments) {
  command.add_option("GAME", arguments.game, "The game's folder")->required();
  CLI::Option* input =
      command.add_option("--input", arguments.input, "Events as JSON Lines, with absolute ticks")
          ->type_name("FILE");
  command
      .add_option("--replay", arguments.replay,
                  "A recorded session, such as a bug report, to play to its end")
      ->type_name("FILE")
      ->excludes(input);
  command.add_option("--seed", arguments.seed, "The seed of math.random (0), or `random` for a new one")
      ->transform(as_seed);
  command.add_option("--dt", arguments.dt, "Pass this to each update, in place of what the input has")
      ->type_name("SECONDS");
  command.add_option("--load", arguments.load, "Carry on from this save")->type_name("FILE");
  add_load_options(command, arguments);
}

void add_diff_options(CLI::App& command, Arguments& arguments) {
  using enum RenderOptions::Format;
  command
      .add_option("--ignore", arguments.diff.ignore, "Pass over paths such as main.list[*].hp or **.timer")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
  command.add_option("--tolerance", arguments.diff.tolerance, "Floats this close count as equal");
  command.add_option("--max-changes", arguments.render.max_changes, "List this many (100); 0 for all")
      ->transform(at_least(0));
  add_choice<RenderOptions::Format>(command, "--format", arguments.render.format,
                                    {{"text", text}, {"json", json}, {"markdown", markdown}},
                                    "The kind of report");
}

std::vector<Vocabulary> vocabulary_of(const CLI::App& app) {
  std::vector<Vocabulary> all;
  for (const CLI::App* command : app.get_subcommands({})) {
    Vocabulary words{command->get_name(), command->get_description(), {}, {}};
    for (const CLI::Option* option : command->get_options()) {
      const bool is_flag = !option->get_lnames().empty();
      if (is_flag) words.flags.push_back("--" + option->get_lnames().front());
      // A choice has a type such as TEXT:{fail,keep}.
      const std::string type = option->get_type_name();
      if (const std::size_t open = type.find('{'); open != std::string::npos)
        words.choices[is_flag ? words.flags.back() : words.command] =
            CLI::detail::split(type.substr(open + 1, type.find('}') - open - 1), ',');
    }
    all.push_back(std::move(words));
  }
  return all;
}

int parse_and_run(int count, const char* const* words, const std::function<Options(bool)>& make_options,
                  const std::optional<Driver>& driver) {
  CLI::App app("Run a game's Lua scripts, and save, load, roll back and diff their state.", "moonstate");
  app.set_version_flag("--version", "moonstate " MOONSTATE_VERSION);
  // A word that starts with a slash is a path on Windows too.
  app.allow_windows_style_options(false);
  app.footer(
      "Exit status: 0 for success, 1 where a comparison or a check finds something, 2 for any other "
      "failure.");
  Arguments arguments{.limits = make_options(false).limits, .make_options = make_options, .driver = driver};
  if (count > 0) arguments.program = detail::path_text(path_of(words[0]).filename());
  int status = failure;
  const auto add_command = [&](const std::string& name, const char* help,
                               const std::function<int(const Arguments&)>& action,
                               const char* example) -> CLI::App& {
    return *app.add_subcommand(name, help)
                ->footer("Example: moonstate " + name + " " + example)
                ->callback([&status, &arguments, action] { status = action(arguments); });
  };
  const auto add_ticks = [&](CLI::App& command, const char* help) {
    return command
        .add_option_function<std::string>(
            "--ticks", [&](const std::string& ticks) { arguments.ticks = std::stoll(ticks); }, help)
        ->transform(at_least(0))
        ->type_name("N");
  };

  add_command("init", "Make a small game to start from; it never overwrites", init, "inn")
      .add_option("DIR", arguments.game, "The new game's folder")
      ->required();

  CLI::App& play =
      add_command("run", "Play a game", run, "inn --input inn/input.jsonl --ticks 2 --save first.sav");
  add_play_options(play, arguments);
  add_ticks(play, "Play this many more ticks at once; without it, play in real time until the game ends");
  play.add_option("--save", arguments.save, "Save after the last tick; a .json name gets text")
      ->type_name("FILE");
  play.add_option("--saves", arguments.saves,
                  "The folder of the slots (./saves; with --expect, a temporary one)")
      ->type_name("DIR");
  play.add_flag("--watch", arguments.watch, "Play in real time, and reload scripts as they change");
  play.add_flag("--checksum", arguments.checksum, "Tell the final state's checksum");
  CLI::Option* expect = play.add_option("--expect", arguments.expect, "Compare the run with this golden file")
                            ->type_name("FILE");
  play.add_flag("--update", arguments.update, "Rewrite the golden file if it differs")->needs(expect);
  add_diff_options(play, arguments);

  CLI::App& list = add_command("show", "List a save's values", show, "first.sav main.gold");
  list.add_option("FILE", arguments.old_file, "A save")->required();
  list.add_option("PATH", arguments.path, "Only this part, such as town.party[1]");
  CLI::Option* as_json = list.add_flag("--json", arguments.json, "As JSON");
  list.add_flag("--sizes", arguments.sizes, "The paths that make it large")->excludes(as_json);
  add_file_limits(list, arguments);

  CLI::App& compare =
      add_command("diff", "Compare two saves", diff, "first.sav inn/golden.json --ignore tick");
  compare.add_option("OLD", arguments.old_file, "A save")->required();
  compare.add_option("NEW", arguments.new_file, "Another")->required();
  add_diff_options(compare, arguments);
  add_file_limits(compare, arguments);

  CLI::App& inspect =
      add_command("check", "Tell whether saves are whole and valid", check, "first.sav --game inn");
  inspect.add_option("FILE", arguments.files, "Saves")->required();
  inspect.add_option("--game", arguments.game, "Also load each in this game")->type_name("GAME");
  inspect.add_flag("--strict", arguments.strict, "Exit with 1 also where a load drops or restarts anything");
  add_choice<RenderOptions::Format>(
      inspect, "--format", arguments.render.format,
      {{"text", RenderOptions::Format::text}, {"json", RenderOptions::Format::json}}, "The kind of report");
  add_load_options(inspect, arguments);

  CLI::App& prove = add_command("verify", "Prove that a game plays the same when saved and loaded", verify,
                                "inn --input inn/input.jsonl --ticks 10");
  add_play_options(prove, arguments);
  add_ticks(prove, "How many ticks to play; by default, those of a session");
  prove.add_option("--every", arguments.every, "Save and load at every this many ticks (1)")
      ->transform(at_least(1));

  CLI::Option* patched =
      prove.add_option("--patched", arguments.patched, "Load each save in this later game instead")
          ->type_name("GAME");
  using enum RenderOptions::Format;
  add_choice<RenderOptions::Format>(prove, "--format", arguments.render.format,
                                    {{"text", text}, {"json", json}, {"markdown", markdown}},
                                    "The kind of report");
  prove.add_option("--for", arguments.play_for, "How many ticks each old save plays on (600)")
      ->transform(at_least(0))
      ->type_name("N")
      ->needs(patched);
  prove.add_option("--jobs", arguments.jobs, "How many saves to try at once (all cores)")
      ->transform(at_least(1))
      ->type_name("N")
      ->needs(patched);
  prove
      .add_flag("--strict", arguments.strict,
                "Exit with 1 also for notes, such as a change that did not arrive")
      ->needs(patched);
  prove.add_option("--ignore", arguments.diff.ignore, "Let these paths differ")
      ->type_name("PATTERN")
      ->allow_extra_args(false)
      ->needs(patched);
  prove.add_option("--tolerance", arguments.diff.tolerance, "Floats this close count as equal")
      ->needs(patched);
  CLI::Option* rollback = prove
                              .add_option("--rollback", arguments.rollback,
                                          "Go back this many ticks at each, and play them again, instead")
                              ->transform(at_least(1))
                              ->type_name("N")
                              ->excludes(patched);
  prove.add_option("--draw", arguments.draws, "A handler that must change nothing")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->excludes(patched)
      ->excludes(rollback);

  CLI::App& step = add_command("debug", "Step, go back and inspect; type `help` there", debug,
                               "inn --input inn/input.jsonl");
  add_play_options(step, arguments);
  step.add_option("--saves", arguments.saves, "The folder of the slots (a temporary one)")->type_name("DIR");
  step.add_option("--history", arguments.history_mib, "The memory for going back, in MiB (256)")
      ->transform(at_least(1));

  add_command("dap", "Serve an editor's debugger on standard input and output", dap, "< /dev/null");

  add_command("types", "Write definitions for editors into a game", types, "inn")
      .add_option("GAME", arguments.game, "The game's folder")
      ->required();

  CLI::App& sketch =
      add_command("outline", "Write the file with which a game that ships bytecode follows patches", outline,
                  "inn --output inn.outline");
  sketch.add_option("GAME", arguments.game, "The folder of its sources")->required();
  sketch.add_option("-o,--output", arguments.save, "Where to write it (moonstate.outline in that folder)")
      ->type_name("FILE");

  std::string shell;
  const auto complete = [&](const Arguments&) {
    std::cout << completion_script(shell, vocabulary_of(app));
    return success;
  };
  add_command("completion", "Print a script with which a shell completes commands and flags", complete,
              "bash > moonstate.bash")
      .add_option("SHELL", shell, "The shell that will source it")
      ->required()
      ->check(CLI::IsMember({"bash", "fish", "zsh"}));

  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    say(std::string(error.what()) + " (see --help)");
    return failure;
  }
  if (app.get_subcommands().empty()) std::cerr << app.help();
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw Error("cannot write to standard output");
  return status;
}

}  // namespace
}  // namespace moonstate::cli

int moonstate::command(int argc, const char* const* argv, const std::function<Options()>& make_options) {
  return command(argc, argv, [&](bool) { return make_options ? make_options() : Options(); });
}

int moonstate::command(int argc, const char* const* argv, const std::function<Options(bool)>& make_options) {
  return cli::run_command(argc, argv, make_options, std::nullopt);
}

int moonstate::command(int argc, const char* const* argv, const Driver& driver) {
  return cli::run_command(
      argc, argv, [](bool) { return Options(); }, driver);
}

int moonstate::cli::run_command(int argc, const char* const* argv,
                                const std::function<Options(bool)>& make_options,
                                const std::optional<Driver>& driver) {
  detail::use_binary_streams();
#ifdef SIGXFSZ
  // A limit on file size is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
#endif
  try {
    return moonstate::cli::parse_and_run(argc, argv, make_options, driver);
  } catch (const std::bad_alloc&) {
    moonstate::cli::say("not enough memory");
  } catch (const std::exception& error) {
    moonstate::cli::say(moonstate::cli::full_text(error));
  }
  return moonstate::cli::failure;
}
