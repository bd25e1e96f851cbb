#include "syntax/file_syntax.hpp"

namespace moonstate::detail {

std::size_t FileSyntax::opening_bracket(std::size_t closing) const {
  for (int depth = 0; closing > 0; --closing) {
    depth += static_cast<int>(tokens[closing].is("]")) - static_cast<int>(tokens[closing].is("["));
    if (depth == 0) break;
  }
  return closing;
}

std::string_view FileSyntax::last_name(Span span) const {
  while (span.end > span.first && tokens[span.end - 1].is("]")) {
    const std::size_t open = opening_bracket(span.end - 1);
    if (open + 3 == span.end && tokens[open + 1].kind == Token::Kind::string)
      return tokens[open + 1].contents();
    span.end = open;
  }
  return span.end > span.first && tokens[span.end - 1].kind == Token::Kind::name ? tokens[span.end - 1].text
                                                                                 : "";
}

}  // namespace moonstate::detail
