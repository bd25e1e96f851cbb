#include "syntax/nil_uses.hpp"

#include <algorithm>
#include <map>

namespace moonstate::detail {
namespace {

bool is_spelt(const Token& token, std::initializer_list<std::string_view> spellings) {
  return std::ranges::count(spellings, token.text) != 0;
}

bool computes(const Token& token) {
  return is_spelt(
      token, {"+", "-", "*", "/", "//", "%", "^", "..", "<", "<=", ">", ">=", "&", "|", "~", "<<", ">>"});
}

/// The token before the path that ends at this one.
std::size_t before_path(const FileSyntax& syntax, std::size_t at) {
  while (at >= 2 && is_spelt(syntax.tokens[at - 1], {".", ":"})) {
    at -= 2;
    while (at > 0 && syntax.tokens[at].is("]")) at = std::max<std::size_t>(syntax.opening_bracket(at), 1) - 1;
  }
  return at == 0 ? 0 : at - 1;
}

bool fails_on_nil(const FileSyntax& syntax, std::size_t at) {
  const Token& before = syntax.tokens[before_path(syntax, at)];
  const Token& after = syntax.tokens[at + 1];
  const FileSyntax::Place& place = syntax.places[at];
  const bool is_checked_argument =
      (before.is("(") || (before.is(",") && (place.callee == "min" || place.callee == "max"))) &&
      is_spelt(after, {",", ")"}) &&
      is_spelt({Token::Kind::name, place.callee},
               {"pairs", "ipairs", "next", "insert", "remove", "sort", "concat", "unpack", "floor", "ceil",
                "abs", "min", "max", "sqrt", "sin", "cos"});
  return is_spelt(after, {".", "[", ":", "(", "{"}) || after.kind == Token::Kind::string || computes(after) ||
         computes(before) || before.is("#") || is_checked_argument;
}

}  // namespace

std::vector<NilUse> find_nil_uses(const FileSyntax& syntax, const std::set<std::string_view>& names) {
  using enum NilUse::Kind;
  using InFunction = std::pair<std::uint32_t, std::string_view>;
  const std::vector<Token>& tokens = syntax.tokens;
  std::map<std::size_t, const FileSyntax::Assignment*> assignments;
  for (const FileSyntax::Assignment& assignment : syntax.assignments)
    assignments[assignment.target.end - 1] = &assignment;
  std::vector<NilUse> uses;
  std::set<InFunction> tested, assigned;
  // A local that is given the value is as good as that, until it is tested or assigned.
  std::map<InFunction, std::size_t> aliases;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const FileSyntax::Place& place = syntax.places[at];
    const InFunction own(place.function, tokens[at].text);
    if (tokens[at].kind != Token::Kind::name) continue;
    const bool is_test = is_spelt(tokens[at + 1], {"and", "or", "then", "do", "==", "~="}) ||
                         is_spelt(tokens[before_path(syntax, at)], {"not", "==", "~="});
    if (place.role == FileSyntax::inner_local) {
      const auto alias = aliases.find(own);
      if (alias != aliases.end() && fails_on_nil(syntax, at)) {
        uses[alias->second].kind = fails;
      } else if (alias != aliases.end() && (is_test || assignments.contains(at))) {
        aliases.erase(alias);
      }
    } else if (!names.contains(tokens[at].text)) {
      continue;
    } else if (const auto assignment = assignments.find(at); assignment != assignments.end()) {
      const FileSyntax::Span value = assignment->second->value;
      const bool reads_itself = std::any_of(
          tokens.begin() + static_cast<std::ptrdiff_t>(value.first),
          tokens.begin() + static_cast<std::ptrdiff_t>(value.end), [&](const Token& token) {
            return token.is(tokens[at].text) &&
                   syntax.places[static_cast<std::size_t>(&token - tokens.data())].role == place.role;
          });
      uses.push_back({reads_itself ? steps : assigns, at});
      if (!reads_itself && !assignment->second->is_in_constructor) assigned.insert(own);
    } else if (fails_on_nil(syntax, at)) {
      uses.push_back({tested.contains(own) ? bears : assigned.contains(own) ? fails_unless_set : fails, at});
    } else {
      const std::size_t before = before_path(syntax, at);
      const bool is_copied =
          before > 0 && tokens[before].is("=") && syntax.places[before - 1].role == FileSyntax::inner_local;
      if (is_test) tested.insert(own);
      if (is_copied && !tested.contains(own) && !assigned.contains(own))
        aliases[{place.function, tokens[before - 1].text}] = uses.size();
      uses.push_back({bears, at});
    }
  }
  return uses;
}

}  // namespace moonstate::detail
