// The manual's code is real. A block that opens with "```sh run" is run. One that follows `<!-- file: PATH
// -->` is written there, or, if the project has that file, must be a part of it.
#include <regex>
#include <sstream>

#include "cli/shell.hpp"

using namespace support;

namespace {

std::vector<std::filesystem::path> manual_pages() {
  std::vector<std::filesystem::path> pages = {in_project("README.md"), in_project("CONTRIBUTING.md")};
  for (const auto& page : std::filesystem::directory_iterator(in_project("docs"))) {
    if (page.path().extension() == ".md") pages.push_back(page.path());
  }
  std::ranges::sort(pages);
  return pages;
}

bool has_heading(const std::filesystem::path& page, const std::string& anchor) {
  std::istringstream lines(moonstate::read_file(page));
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('#')) continue;
    std::string slug;
    for (const char letter : line.substr(line.find(' ') + 1)) {
      if (letter == ' ' || letter == '-') slug += '-';
      if (std::isalnum(letter, std::locale::classic())) slug += std::tolower(letter, std::locale::classic());
    }
    if (slug == anchor) return true;
  }
  return false;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(cli_tests, Shell)

BOOST_AUTO_TEST_CASE(the_manuals_links_lead_somewhere) {
  const std::regex link(R"(\w\W?\]\(([^)# ]*)#?([^) ]*)\))");
  int links = 0;
  for (const std::filesystem::path& page : manual_pages()) {
    const std::string text = moonstate::read_file(page);
    for (std::sregex_iterator each(text.begin(), text.end(), link), end; each != end; ++each, ++links) {
      const std::filesystem::path target = each->length(1) == 0 ? page : page.parent_path() / each->str(1);
      BOOST_TEST((exists(target) && (each->length(2) == 0 || has_heading(target, each->str(2)))),
                 page << ": " << each->str());
    }
  }
  BOOST_TEST(links > 100);
}

BOOST_AUTO_TEST_CASE(the_manuals_code_runs) {
  int blocks = 0;
  for (const std::filesystem::path& page : manual_pages()) {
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
