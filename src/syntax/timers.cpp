#include "syntax/timers.hpp"

#include <algorithm>

#include "syntax/call_effects.hpp"

namespace moonstate::detail {
namespace {

bool takes_listener(const FileSyntax& syntax, const FileSyntax::Call& call) {
  return syntax.tokens[call.arguments[0].first].kind == Token::Kind::string ||
         call.callee.starts_with("on") || call.callee == "connect" || call.callee == "subscribe";
}

/// The function inside the caller that an argument is; 0 for none.
std::size_t function_in(const FileSyntax& syntax, const FunctionOutline& caller, FileSyntax::Span argument) {
  const Token& first = syntax.tokens[argument.first];
  if (first.is("function")) return syntax.places[argument.first + 2].function;
  const auto local = std::ranges::find(caller.locals, first.text, &Local::name);
  return local == caller.locals.end() || argument.end != argument.first + 1 ? 0 : local->function.value_or(0);
}

}  // namespace

bool is_goal_of_tween(const FileSyntax& syntax, std::size_t token, std::string_view object) {
  if (syntax.places[token].argument == 0 || syntax.tokens[token - 1].is(".")) return false;
  const auto is_object = [&](FileSyntax::Span span) {
    return span.end == span.first + 1 && syntax.tokens[span.first].is(object);
  };
  const auto is_goal = [&](FileSyntax::Span span) {
    return span.first < token && token < span.end && syntax.tokens[span.first].is("{");
  };
  return std::ranges::any_of(syntax.calls, [&](const FileSyntax::Call& call) {
    return call.callee != "setmetatable" && std::ranges::any_of(call.arguments, is_goal) &&
           std::ranges::any_of(call.arguments, is_object);
  });
}

Timers find_timers(const FileSyntax& syntax, const Outline& outline) {
  DeclaredFunctions declared;
  add_declared_functions(outline, declared);
  std::map<std::size_t, std::set<std::size_t>> callees;
  for (const FileSyntax::Call& call : syntax.calls) {
    if (const FunctionOutline* callee = declared[call.callee])
      callees[syntax.places[call.token].function].insert(static_cast<std::size_t>(callee - outline.data()));
  }
  Timers timers;
  for (const FileSyntax::Call& call : syntax.calls) {
    const std::size_t caller = syntax.places[call.token].function;
    for (const FileSyntax::Span argument : call.arguments) {
      const std::size_t timer = function_in(syntax, outline[caller], argument);
      if (timer == 0 || takes_listener(syntax, call)) continue;
      timers[caller].insert(timer);
      timers[caller].insert(callees[timer].begin(), callees[timer].end());
    }
  }
  return timers;
}

}  // namespace moonstate::detail
