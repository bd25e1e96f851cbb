// Tunes generated data at random, beside a model of the rules. No value may be wrong, and none that
// the patch has tuned may stay away without a line in the report.
#include <random>

#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// Numbers by their paths, such as `g1.b.x`. A table is the beginning of some.
using Data = std::map<std::string, int>;

std::string table_of(const std::string& path) {
  return path.substr(0, std::min(path.rfind('.'), path.size()));
}
std::string global_of(const std::string& path) { return path.substr(0, path.find('.')); }

std::vector<std::string> all_paths() {
  std::vector<std::string> paths = {"n1", "n2", "n3"};
  for (const char* table : {"g1", "g1.a", "g1.a.b", "g1.c", "g2", "g2.a"}) {
    for (const char* key : {".x", ".y", ".z"}) paths.push_back(table + std::string(key));
  }
  return paths;
}

Files game_of_data(const Data& boot, const Data& played, const std::vector<std::string>& pinned) {
  std::string script = "g1, g2 = {a = {b = {}}, c = {}}, {a = {}}\n";
  for (const auto& [path, value] : boot) script += fmt::format("{} = {}\n", path, value);
  for (const std::string& name : pinned) script += fmt::format("game.pin('{}')\n", name);
  script += "function enter()\n";
  for (const auto& [path, value] : played)
    script += fmt::format("{} = {}\n", path, value == 0 ? "nil" : std::to_string(value));
  script += "end function update()\n";
  for (const std::string& path : all_paths()) script += fmt::format("print({} or 0)\n", path);
  return {{"main.lua", script + "end"}};
}

/// 0 is nil.
int value_in(const Data& data, const std::string& path) { return data.contains(path) ? data.at(path) : 0; }

}  // namespace

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(random_patches_never_give_a_wrong_value) {
  const std::vector<std::string> paths = all_paths();
  int followed = 0;
  int withheld = 0;
  for (int seed = 0; seed < rounds_here(300); ++seed) {
    std::mt19937 random(static_cast<unsigned>(seed));
    const auto number = [&] { return static_cast<int>(random() % 4); };
    Data before;
    Data after;
    Data played;
    for (const std::string& path : paths) {
      const int value = number();
      const int tuned = number() == 0 ? number() : value;
      if (value != 0) before[path] = value;
      if (tuned != 0) after[path] = tuned;
      if (random() % 8 == 0) played[path] = number();
    }
    const bool pins = number() == 0;
    // Only a global that is there can be pinned.
    for (Data* boot : {&before, &after}) {
      if (pins) boot->try_emplace("n3", 1);
    }
    const std::vector<std::string> pinned =
        pins ? std::vector<std::string>{"g2", "n3"} : std::vector<std::string>();
    Play patched(game_of_data(after, played, pinned));
    const LoadReport report = patched.load(Play(game_of_data(before, played, pinned)).bytes());
    const auto is_listed = [](const std::vector<std::string>& lines, const std::string& path) {
      return std::ranges::any_of(
          lines, [&](const std::string& line) { return line.starts_with("main." + path + ":"); });
    };
    std::string expected;
    for (const std::string& path : paths) {
      const int old = value_in(before, path);
      const int now = value_in(after, path);
      const int saved = played.contains(path) ? played[path] : old;
      const bool is_global = path == global_of(path);
      const bool is_touched =
          is_global ? played.contains(path) : std::ranges::any_of(played, [&](const auto& entry) {
            return entry.first != global_of(entry.first) && table_of(entry.first) == table_of(path) &&
                   entry.second != value_in(before, entry.first);
          });
      const bool is_pinned = std::ranges::count(pinned, global_of(path)) != 0;
      const bool is_new = old == 0 && saved == 0;
      const int value = is_new || !(is_touched || is_pinned) ? now : saved;
      expected += fmt::format("{}|", value);
      if (value != saved && !is_new) {
        BOOST_TEST(is_listed(report.followed, global_of(path)), "seed " << seed << ", " << path);
        ++followed;
      } else if (now != old && value != now && !is_pinned && !(is_global && now == 0)) {
        BOOST_TEST(is_listed(report.not_arrived, table_of(path)), "seed " << seed << ", " << path);
        ++withheld;
      }
    }
    BOOST_TEST(patched.ticks(1) == expected, "seed " << seed);
  }
  BOOST_TEST_MESSAGE(fmt::format("{} values followed, and {} were reported not to", followed, withheld));
  BOOST_TEST((followed > 50 && withheld > 20));
}

BOOST_AUTO_TEST_SUITE_END()
