#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

namespace moonstate::detail {

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 32) : letter;
  return lower;
}

inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

/// "; did you mean 'x'?" for the name that `typed` is most likely a slip for, or else nothing.
inline std::string suggestion(std::string_view typed, const std::vector<std::string>& names) {
  std::size_t least = std::max<std::size_t>(typed.size() / 4, 2) + 1;
  std::string best;
  for (const std::string& name : names) {
    const std::size_t distance = edit_distance(lower_case(typed), lower_case(name));
    if (distance >= least || distance >= name.size()) continue;
    least = distance;
    best = "; did you mean '" + name + "'?";
  }
  return best;
}

}  // namespace moonstate::detail
