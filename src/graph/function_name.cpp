#include "graph/function_name.hpp"
#include "base/printable.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace moonstate::detail {

std::string_view file_of_function(std::string_view name) {
  const std::size_t suffix = name.find(".lua:");
  return name.substr(0, suffix != std::string_view::npos ? suffix + 4 : name.find(':'));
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

Datum outline_entry(const Graph& document, Datum closure, std::string_view part) {
  const Datum name = document.get(closure, Tag::fn);
  if (!name.is(Kind::string)) return {};
  const Datum nth = document.get(closure, Tag::nth);
  const Datum file =
      document.get(document.get(document.root, "outline"), file_of_function(document.text(name)));
  return document.get(document.get(file, part),
                      outline_key(document.text(name), nth.is(Kind::integer) ? nth.integer() : 0));
}

}  // namespace moonstate::detail
