#pragma once

#include <moonstate/files.hpp>

#include "support/checks.hpp"
#include "support/play.hpp"

namespace support {

inline Files demo_files() {
  const std::filesystem::path folder = in_project("examples/demo");
  Files files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file())
      files[entry.path().lexically_relative(folder).generic_string()] = moonstate::read_file(entry.path());
  }
  return files;
}

inline void edit(Files& files, const std::string& file, const std::string& old, const std::string& now) {
  std::string& text = files.at(file);
  BOOST_TEST_REQUIRE(contains(text, old));
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += now.size())
    text.replace(at, old.size(), now);
}

inline void move_file(Files& files, const std::string& from, const std::string& to) {
  files[to] = files.at(from);
  files.erase(from);
}

}  // namespace support
