#include "graph/function_name.hpp"
#include "base/printable.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace moonstate::detail {

std::string_view file_of_function(std::string_view name) {
  const std::size_t suffix = name.find(".lua:");
  return name.substr(0, suffix != std::string_view::npos ? suffix + 4 : name.find(':'));
}

std::string name_before_rerun(std::string_view name) {
  const std::string_view file = file_of_function(name);
  return fmt::format("{}.lua{}", file.substr(file.find('#', rerun_prefix.size()) + 1),
                     name.substr(file.size()));
}

std::string describe_function(std::string_view name) {
  const std::string_view file = file_of_function(name);
  if (file.size() == name.size()) return fmt::format("the top level of {}", printable(file));
  return fmt::format("the function '{}' in {}", printable(name.substr(file.size() + 1)), printable(file));
}

std::string outline_key(std::string_view name, std::int64_t nth) {
  name.remove_prefix(std::min(file_of_function(name).size() + 1, name.size()));
  return nth == 0 ? std::string(name) : fmt::format("{}#{}", name, nth);
}

}  // namespace moonstate::detail
