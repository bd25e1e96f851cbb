#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace moonstate::detail {

/// The stamps between which modules were loading, which tell the module that made an object.
class ModuleSpans {
 public:
  struct Span {
    std::uint64_t first;
    std::uint64_t last;
  };

  ModuleSpans() = default;
  explicit ModuleSpans(const std::vector<Span>& spans);

  /// The start of the innermost span around a stamp; or 0.
  std::uint64_t maker_of(std::uint64_t stamp) const;

 private:
  /// The maker of the stamps from each key on.
  std::map<std::uint64_t, std::uint64_t> makers_;
};

}  // namespace moonstate::detail
