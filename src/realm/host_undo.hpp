#pragma once

#include <moonstate/options.hpp>
#include <optional>

namespace moonstate::detail {

/// Gives the host its present data back when it goes, unless it is dismissed.
class HostUndo {
 public:
  explicit HostUndo(const Options& options) : options_(options) {
    if (options.save_host && options.load_host) data = options.save_host();
  }
  HostUndo(const HostUndo&) = delete;
  HostUndo& operator=(const HostUndo&) = delete;
  ~HostUndo() {
    try {
      if (data) options_.load_host(*data);
    } catch (...) {  // NOLINT(*-empty-catch): the error that led here is the one to hear of.
    }
  }

  void dismiss() { data.reset(); }

  std::optional<nlohmann::json> data;

 private:
  const Options& options_;
};

}  // namespace moonstate::detail
