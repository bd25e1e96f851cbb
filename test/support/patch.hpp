#pragma once

#include "support/play.hpp"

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

/// Plays one tick, and one more in the patched game. Returns the report and what that prints, or the refusal.
inline std::string after_patch(const Files& files,
                               moonstate::StaleTasks stale_tasks = moonstate::StaleTasks::fail) {
  Play old(version_of(files, false));
  old.ticks(1);
  Play patched(version_of(files, true), {.stale_tasks = stale_tasks});
  std::string outcome;
  const std::string error = error_of([&] {
    for (const std::string& line : patched.load(old.bytes()).lines()) outcome += line + "|";
    patched.load(patched.bytes());
    outcome += patched.ticks(1);
  });
  return error.empty() ? outcome : error;
}
inline std::string after_patch(const std::string& script,
                               moonstate::StaleTasks stale_tasks = moonstate::StaleTasks::fail) {
  return after_patch(Files{{"main.lua", script}}, stale_tasks);
}

}  // namespace support
