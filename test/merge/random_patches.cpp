// Edits generated games at random, knowing the true pairing. A load may refuse; it must never be wrong.
#include <random>

#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// A function or a waiting line. Its `truth` stands in a comment, which the outline cannot see.
struct Piece {
  int truth = 0;
  std::vector<std::string> words;
  int amount = 0;
  int delay = 0;
  /// A function: 0 for one without a name. A line: 0 unless it is in a branch.
  int name = 0;
  bool is_in_module = false;
};
using Pieces = std::vector<Piece>;

class Author {
 public:
  explicit Author(unsigned seed) : random_(seed) {}

  int below(std::size_t end) { return static_cast<int>(random_() % end); }

  Pieces write(int count) {
    Pieces pieces;
    for (int i = 0; i < count; ++i) pieces.push_back(make());
    return pieces;
  }

  void edit(Pieces& pieces) {
    const auto some = [&] { return pieces.begin() + below(pieces.size()); };
    const auto piece = some();
    switch (below(8)) {
      case 0: pieces.insert(piece, make()); break;
      case 1: pieces.erase(piece); break;
      case 2: std::iter_swap(piece, some()); break;
      case 3: piece->name = piece->name != 0 && below(2) == 0 ? 0 : ++last_; break;
      case 4: piece->amount = below(100); break;
      case 5: piece->delay = ++last_; break;
      case 6: piece->words[static_cast<std::size_t>(below(3))] = word(); break;
      default: piece->is_in_module = !piece->is_in_module;
    }
  }

 private:
  std::string word() { return fmt::format("w{}", below(1000)); }
  Piece make() {
    return {++last_, {word(), word(), word()},    below(100),
            ++last_, below(3) == 0 ? ++last_ : 0, below(4) == 0};
  }

  std::mt19937 random_;
  int last_ = 0;
};

/// Each callback prints its own line, by which the test finds its truth.
Files game_of_callbacks(const Pieces& pieces) {
  std::array<std::string, 2> named;
  std::array<std::string, 2> calls;
  for (const Piece& piece : pieces) {
    const std::string body =
        fmt::format("() {0} = ({0} or 0) + {3} last_{1} = '{2}' where() end --{4}\n", piece.words[0],
                    piece.words[1], piece.words[2], piece.amount, piece.truth);
    const std::size_t file = piece.is_in_module ? 1 : 0;
    if (piece.name != 0) named.at(file) += fmt::format("local function f{}{}", piece.name, body);
    calls.at(file) += fmt::format("after({}, {})\n", piece.delay,
                                  piece.name != 0 ? fmt::format("f{}", piece.name) : "function" + body);
  }
  return {{"game.json", R"({"libraries": ["debug"]})"},
          {"main.lua",
           "local more = require 'lib.more'\n" + named[0] + "function enter() timers = {}\n" + calls[0] +
               "more() end function update() for delay, run in pairs(timers) do print(delay) run() end end"},
          {"lib/more.lua", R"(function after(delay, run) timers[delay] = run end
            function where() local at = debug.getinfo(2, 'Sl') print(at.short_src, at.currentline) end
          )" + named[1] + "return function()\n" +
                               calls[1] + "end"}};
}

/// Each line prints its own number after it has waited.
Files game_of_waits(const Pieces& pieces) {
  std::string lines;
  for (const Piece& piece : pieces) {
    const std::string call = fmt::format("say('{}', {})", piece.words[0], piece.amount);
    lines += piece.name == 0
                 ? call
                 : fmt::format("if not {} then local v{} = 1 {} end", piece.words[1], piece.name, call);
    lines += fmt::format("{} --{}\n", piece.is_in_module ? fmt::format(" x{} = own", piece.truth) : "",
                         piece.truth);
  }
  return {
      {"game.json", R"({"libraries": ["debug"]})"},
      {"main.lua",
       R"(local function say() game.wait() local at = debug.getinfo(2, 'Sl') print(at.short_src, at.currentline) end
            function enter() local own = 7
          )" +
           lines + "assert(own == 7) end"}};
}

/// For "file<tab>line".
int truth_at(const Files& files, const std::string& place) {
  std::istringstream text(files.at(place.substr(0, place.find('\t'))));
  std::string line;
  for (int number = std::stoi(place.substr(place.find('\t') + 1)); number > 0; --number)
    std::getline(text, line);
  return std::stoi(line.substr(line.rfind("--") + 2));
}

std::vector<std::string> lines_of(const std::string& printed) {
  std::vector<std::string> lines;
  std::istringstream text(printed);
  for (std::string line; std::getline(text, line, '|');) lines.push_back(line);
  return lines;
}

struct LoadCounts {
  int loads = 0;
  /// Of the saves in which all that they refer to still exists.
  int possible = 0;
  int needless_refusals = 0;

  bool count(bool has_loaded, bool is_possible) {
    loads += has_loaded ? 1 : 0;
    possible += is_possible ? 1 : 0;
    needless_refusals += is_possible && !has_loaded ? 1 : 0;
    return has_loaded;
  }
  void report(const char* kind, int rounds) const {
    BOOST_TEST_MESSAGE(fmt::format("{}: {} of {} load; {} of the {} that could are refused", kind, loads,
                                   rounds, needless_refusals, possible));
    BOOST_TEST(2 * needless_refusals < possible);
  }
};

bool has(const Pieces& pieces, int truth) { return std::ranges::count(pieces, truth, &Piece::truth) != 0; }

}  // namespace

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(random_patches_never_give_a_wrong_function) {
  LoadCounts tally;
  const int rounds = rounds_here(300);
  for (int seed = 0; seed < rounds; ++seed) {
    Author author(static_cast<unsigned>(seed));
    const Pieces before = author.write(5 + author.below(4));
    Pieces after = before;
    for (int edits = 1 + author.below(4); edits > 0; --edits) author.edit(after);
    Play old(game_of_callbacks(before));
    old.ticks(0);
    const Files files = game_of_callbacks(after);
    Play patched(files);
    const bool is_possible =
        std::ranges::all_of(before, [&](const Piece& piece) { return has(after, piece.truth); });
    if (!tally.count(error_of([&] { patched.load(old.bytes()); }).empty(), is_possible)) continue;
    const std::vector<std::string> lines = lines_of(patched.ticks(1));
    BOOST_TEST_REQUIRE(lines.size() == 2 * before.size());
    for (std::size_t at = 0; at < lines.size(); at += 2)
      BOOST_TEST(truth_at(files, lines[at + 1]) ==
                     std::ranges::find(before, std::stoi(lines[at]), &Piece::delay)->truth,
                 "seed " << seed);
  }
  tally.report("functions", rounds);
}

BOOST_AUTO_TEST_CASE(random_patches_never_give_a_wrong_place) {
  LoadCounts tally;
  const int rounds = rounds_here(300);
  for (int seed = 0; seed < rounds; ++seed) {
    Author author(static_cast<unsigned>(seed));
    const Pieces before = author.write(5 + author.below(4));
    Pieces after = before;
    for (int edits = 1 + author.below(4); edits > 0; --edits) author.edit(after);
    const int ticks = author.below(before.size());
    const int truth = before[static_cast<std::size_t>(ticks)].truth;
    Play old(game_of_waits(before));
    old.ticks(ticks);
    const Files files = game_of_waits(after);
    Play patched(files);
    if (!tally.count(error_of([&] { patched.load(old.bytes()); }).empty(), has(after, truth))) continue;
    const int place = truth_at(files, lines_of(patched.ticks(20)).at(0));
    // No evidence tells a line that took a deleted one's place from that line, rewritten.
    BOOST_TEST((place == truth || (!has(after, truth) && !has(before, place))), "seed " << seed);
  }
  tally.report("places", rounds);
}

BOOST_AUTO_TEST_SUITE_END()
