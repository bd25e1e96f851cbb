#pragma once

#include <random>
#include <set>
#include <string>
#include <string_view>

namespace moonstate::test::property {

/// A seed gives the same case with any compiler, as long as no call rolls in two of its arguments.
class Dice {
 public:
  explicit Dice(std::int64_t seed) : engine_(static_cast<std::uint64_t>(seed)) {}

  int below(std::integral auto count) { return static_cast<int>(engine_() % static_cast<unsigned>(count)); }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool one_in(int count) { return below(count) == 0; }
  auto& pick(auto& items) { return *std::next(items.begin(), below(items.size())); }

  std::string literal(const std::string& other_than = "") {
    const std::string text = std::to_string(between(2, 99));
    return text == other_than ? literal(other_than) : text;
  }
  /// No two words are alike.
  std::string word() {
    constexpr std::string_view words =
        "amber anvil apple arrow badge basin berry brick cabin cedar chalk cloak comet crown daisy eagle "
        "ember "
        "fairy flute frost ghost grape hazel honey igloo ivory jewel knife lemon lilac mango medal moose "
        "night "
        "ocean olive otter pearl piano quilt raven robin scarf sugar tiger torch tulip viper wagon whale "
        "zebra "
        "yacht wheat squid onion koala horse flame denim bread ";
    const std::string drawn(words.substr(static_cast<std::size_t>(below(words.size() / 6)) * 6, 5));
    return used_words_.insert(drawn).second ? drawn : word();
  }

 private:
  std::mt19937_64 engine_;
  std::set<std::string> used_words_;
};

}  // namespace moonstate::test::property
