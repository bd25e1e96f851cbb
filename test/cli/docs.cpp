// The manual's code is real. A block that opens with "```sh run" is run. One that follows `<!-- file: PATH
// -->` is written there, or, if the project has that file, must be a part of it.
#include <sstream>

#include "cli/shell.hpp"

using namespace support;

BOOST_FIXTURE_TEST_SUITE(cli_tests, Shell)

BOOST_AUTO_TEST_CASE(the_manuals_code_runs) {
  std::vector<std::filesystem::path> pages = {in_project("README.md")};
  for (const auto& page : std::filesystem::directory_iterator(in_project("docs"))) {
    if (page.path().extension() == ".md") pages.push_back(page.path());
  }
  int blocks = 0;
  for (const std::filesystem::path& page : pages) {
    std::istringstream lines(moonstate::read_file(page));
    std::string file;
    for (std::string fence; std::getline(lines, fence);) {
      if (fence.starts_with("<!-- file: ")) file = fence.substr(11, fence.size() - 15);
      if (!fence.starts_with("```")) continue;
      std::string code;
      for (std::string line; std::getline(lines, line) && line != "```";) code += line + "\n";
      BOOST_TEST((!file.empty() || (fence != "```cpp" && fence != "```lua" && fence != "```cmake")),
                 page << " has code that nothing checks: " << code);
      if (fence == "```sh run") output_of("export LUA_CPATH='" MOONSTATE_BUILD "/?.so'; " + code);
      if (!file.empty() && !std::filesystem::exists(in_project(file))) {
        write(file, code);
      } else if (!file.empty()) {
        const auto squeezed = [](std::string text) {
          return std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; }), text;
        };
        BOOST_TEST(squeezed(moonstate::read_file(in_project(file))).find(squeezed(code)) != std::string::npos,
                   page << " misquotes " << file);
      }
      file.clear();
      ++blocks;
    }
  }
  BOOST_TEST(blocks > 10);
}

BOOST_AUTO_TEST_SUITE_END()
