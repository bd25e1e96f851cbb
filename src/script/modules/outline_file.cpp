#include "script/modules/outline_file.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "json/compression.hpp"
#include "syntax/lexer.hpp"

namespace moonstate::detail {

std::string write_outline_file(const std::map<std::string, std::string>& sources) {
  nlohmann::json files = nlohmann::json::object();
  for (const auto& [path, source] : sources) {
    std::string text;
    int line = 1;
    for (const Token& token : about(path, [&, &own = source] { return tokenize(own); })) {
      text.append(token.line > line ? static_cast<std::size_t>(token.line - line) : 1,
                  token.line > line ? '\n' : ' ')
          .append(token.text);
      line = token.line + static_cast<int>(std::ranges::count(token.text, '\n'));
    }
    files[path] = text;
  }
  std::string packed;
  nlohmann::json::to_cbor(files, packed);
  return compress_short(packed);
}

std::map<std::string, std::string> read_outline_file(std::string_view bytes) {
  constexpr std::size_t largest = std::size_t{1} << 30;
  std::string packed;
  Decompressor().add(bytes, packed, largest);
  const nlohmann::json files = nlohmann::json::from_cbor(packed, true, false);
  if (!files.is_object() ||
      !std::all_of(files.begin(), files.end(), [](const auto& text) { return text.is_string(); }))
    fail("it is not what `moonstate outline` writes");
  return files.get<std::map<std::string, std::string>>();
}

}  // namespace moonstate::detail
