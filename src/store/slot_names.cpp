#include "store/slot_names.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/fail.hpp"
#include "base/near_name.hpp"
#include "graph/path.hpp"
#include "json/codec.hpp"

namespace moonstate::detail {
namespace {

constexpr std::string_view escaped_mark = "%%";
/// Leaves room for the longest ending within a file system's 255 bytes.
constexpr std::size_t longest_stem = 230;

bool is_device_name(std::string_view name) {
  std::string stem = lower_case(name.substr(0, name.find('.')));
  stem.erase(stem.find_last_not_of(' ') + 1);
  constexpr std::array plain = {"con", "prn", "aux", "nul", "conin$", "conout$"};
  if (std::ranges::find(plain, stem) != plain.end()) return true;
  if (!stem.starts_with("com") && !stem.starts_with("lpt")) return false;
  const std::string port = stem.substr(3);
  return (port.size() == 1 && port[0] >= '0' && port[0] <= '9') || port == "¹" || port == "²" || port == "³";
}

bool is_forbidden_in_file_names(unsigned char byte) {
  return byte < ' ' || byte == 127 ||
         std::string_view(R"(/\<>:"|?*)").find(static_cast<char>(byte)) != std::string_view::npos;
}

bool is_portable(std::string_view name) {
  return !name.starts_with('.') && !name.ends_with('.') && !name.ends_with(' ') &&
         std::ranges::none_of(name, is_forbidden_in_file_names) && is_utf8(name) && !is_device_name(name);
}

std::string escape_name(std::string_view name) {
  const bool is_text = is_utf8(name);
  std::string stem;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain =
        !is_forbidden_in_file_names(byte) && byte != '%' && byte != '.' && (byte < 128 || is_text);
    stem += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return stem += escaped_mark;
}

/// The name that `escape_name` turns into this stem.
std::optional<std::string> unescape_name(std::string_view stem) {
  if (!stem.ends_with(escaped_mark)) return std::nullopt;
  std::string name;
  for (std::size_t at = 0; at + escaped_mark.size() < stem.size(); ++at) {
    auto byte = static_cast<unsigned char>(stem[at]);
    if (byte == '%') {
      std::from_chars(stem.data() + at + 1, stem.data() + at + 3, byte, 16);
      at += 2;
    }
    name += static_cast<char>(byte);
  }
  return escape_name(name) == stem ? std::optional(name) : std::nullopt;
}

/// A portable name is escaped too if it is spelt like the stem of another.
bool needs_escaping(std::string_view name) {
  for (std::optional<std::string> inner(name); inner; inner = unescape_name(*inner)) {
    if (!is_portable(*inner)) return true;
  }
  return false;
}

}  // namespace

std::string stem_of_slot(std::string_view name) {
  if (name.empty()) fail("a slot's name cannot be empty");
  std::string stem =
      name.size() <= longest_stem && needs_escaping(name) ? escape_name(name) : std::string(name);
  if (stem.size() > longest_stem)
    fail("{} cannot name a slot: its file's name would be longer than {} bytes", spell_string(name),
         longest_stem);
  return stem;
}

std::optional<std::string> slot_of_stem(std::string_view stem) {
  if (stem.empty() || stem.size() > longest_stem || !is_portable(stem)) return std::nullopt;
  return needs_escaping(stem) ? unescape_name(stem) : std::string(stem);
}

}  // namespace moonstate::detail
