#pragma once

#include "support/play.hpp"
#include "support/scheduled_engine.hpp"

namespace support {

/// In a file, `«old¦new»` marks what the patch changes.
inline Files version_of(Files files, bool is_patched) {
  for (auto& [path, text] : files) {
    for (std::size_t start = 0; (start = text.find("«")) != std::string::npos;) {
      const std::size_t middle = text.find("¦", start);
      const std::size_t end = text.find("»", start);
      text.replace(start, end + 2 - start,
                   is_patched ? text.substr(middle + 2, end - middle - 2)
                              : text.substr(start + 2, middle - start - 2));
    }
  }
  return files;
}

/// What a Saver prints after the load, or nothing if that is refused.
inline std::optional<std::string> played_by_saver(const Files& files) {
  ScheduledEngine old(version_of(files, false));
  old.dispatch("enter");
  old.play();
  ScheduledEngine patched(version_of(files, true));
  patched.run("");
  std::string printed;
  const std::string error = error_of([&] {
    for (OwnEngine* saved : {&old, &patched}) {
      patched.saver->restore(saved->save());
      printed += patched.dispatch("loaded");
    }
  });
  if (!error.empty()) BOOST_TEST_MESSAGE(error);
  if (!error.empty()) return std::nullopt;
  return printed + patched.play();
}

/// Plays one tick, and one more in the patched game. Returns the report and what that prints, or the refusal.
/// A Saver must come to the same end.
inline std::string report_of_patch(const Files& files,
                                   moonstate::StaleTasks stale_tasks = moonstate::StaleTasks::fail,
                                   bool lists_followed = true) {
  Play old(version_of(files, false));
  old.ticks(1);
  Play patched(version_of(files, true), {.stale_tasks = stale_tasks});
  std::string outcome, printed;
  const std::string error = error_of([&] {
    for (const std::string& line : patched.load(old.bytes()).lines()) {
      if (lists_followed || !line.starts_with("followed")) outcome += line + "|";
    }
    patched.load(patched.bytes());
    printed = patched.ticks(1);
  });
  BOOST_TEST_INFO_SCOPE((files.contains("main.lua") ? files.at("main.lua") : ""));
  if (stale_tasks == moonstate::StaleTasks::fail && needs_no_game(files))
    BOOST_TEST(played_by_saver(files).value_or("refused") == (error.empty() ? printed : "refused"));
  return error.empty() ? outcome + printed : error;
}

/// Puts 300 constants at the start of the patched main.lua, and of each function of it that takes nothing.
inline Files with_many_constants(Files files) {
  if (!files.contains("main.lua")) return files;
  std::string constants = "«¦ do local _ = {";
  for (int i = 0; i < 300; ++i) constants += std::to_string(i) + ".25,";
  constants += "} end »";
  std::string& text = files["main.lua"];
  const std::string_view handler = "function enter()";
  const std::size_t at = text.find(handler);
  const bool is_in_both = at != std::string::npos && text.find("«", at) <= text.find("»", at);
  if (is_in_both) text.insert(at + handler.size(), constants);
  text.insert(0, constants);
  return files;
}

/// The same, less what has followed the patch.
inline std::string after_patch(const Files& files,
                               moonstate::StaleTasks stale_tasks = moonstate::StaleTasks::fail) {
  std::string outcome = report_of_patch(files, stale_tasks, false);
  // Past 255 constants Lua compiles in another way, which must change nothing.
  BOOST_TEST(report_of_patch(with_many_constants(files), stale_tasks, false) == outcome);
  return outcome;
}

inline std::string after_patch(const std::string& script,
                               moonstate::StaleTasks stale_tasks = moonstate::StaleTasks::fail) {
  return after_patch(Files{{"main.lua", script}}, stale_tasks);
}

}  // namespace support
