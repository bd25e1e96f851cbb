#include "syntax/usage.hpp"

#include <algorithm>
#include <span>

#include "base/fail.hpp"

namespace moonstate::detail {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) != 0;
}

class UsageReader {
 public:
  UsageReader(Usage& usage, const std::string& path, const FileSyntax& syntax, const Outline& outline)
      : usage_(usage), path_(path), syntax_(syntax), outline_(outline), tokens_(syntax.tokens) {}

  void run() {
    for (const FileSyntax::Assignment& assignment : syntax_.assignments) note_alias(assignment);
    for (const FileSyntax::Assignment& assignment : syntax_.assignments) read_assignment(assignment);
    for (const FileSyntax::Call& call : syntax_.calls) read_call(call);
    std::ranges::sort(indexed_writes_);
    for (const FileSyntax::Loop& loop : syntax_.loops) read_loop(loop);
    for (std::size_t at = 1; at + 1 < tokens_.size(); ++at) read_token(at);
  }

 private:
  using Span = FileSyntax::Span;

  bool is_in_function(std::size_t token) const { return syntax_.places[token].function != 0; }

  std::string_view function_around(std::size_t token) const {
    const std::size_t function = syntax_.places[token].function;
    const std::string_view name =
        function < outline_.size() ? std::string_view(outline_[function].signs.name) : "";
    return name.substr(name.find_last_of(".:") + 1);
  }

  bool is_callee(std::size_t at) const {
    const Token& next = tokens_[at + 1];
    return tokens_[at].kind == Token::Kind::name &&
           (next.is("(") || next.is("{") || next.kind == Token::Kind::string);
  }

  /// The names at which the paths in an expression end, outside its constructors and functions.
  std::vector<std::string_view> names_in(Span span) const {
    constexpr std::size_t most_names = 12;
    std::vector<std::string_view> names;
    for (std::size_t at = span.first; at < span.end && names.size() < most_names;
         at = std::max(at, syntax_.places[at].end) + 1) {
      if (tokens_[at].kind != Token::Kind::name || tokens_[at + 1].is(".") || tokens_[at + 1].is(":"))
        continue;
      if (!tokens_[at + 1].is("(")) names.push_back(tokens_[at].text);
    }
    return names;
  }

  bool is_own_local(std::size_t at) const {
    const std::size_t function = syntax_.places[at].function;
    return syntax_.places[at].role == FileSyntax::inner_local && function < outline_.size() &&
           std::ranges::count(outline_[function].locals, tokens_[at].text, &Local::name) != 0;
  }

  void tie(std::string_view a, std::string_view b) {
    if (a == b || a.empty() || b.empty()) return;
    usage_.ties[a].insert(b);
    usage_.ties[b].insert(a);
  }

  /// As after `local bag = hero.bag`.
  void note_alias(const FileSyntax::Assignment& assignment) {
    if (syntax_.places[assignment.target.first].role == FileSyntax::inner_local &&
        assignment.target.end == assignment.target.first + 1)
      aliases_[tokens_[assignment.target.first].text].insert(syntax_.last_name(assignment.value));
  }

  void add_with_aliases(Usage::Names& names, std::string_view name) {
    if (!names.insert(name).second && !is_spread_.insert({&names, name}).second) return;
    if (const auto found = aliases_.find(name); found != aliases_.end())
      names.insert(found->second.begin(), found->second.end());
  }

  void note_write(std::size_t at, std::string_view table, bool is_by_any_key) {
    indexed_writes_.emplace_back(at, table);
    if (!is_in_function(at)) return;
    add_with_aliases(usage_.lists_written, table);
    if (is_by_any_key) add_with_aliases(usage_.keys_written, table);
  }

  void read_target(Span target, std::string_view name, bool reads_itself) {
    const std::size_t last = target.end - 1;
    const bool is_function = is_in_function(last);
    const FileSyntax::Role role = syntax_.places[last].role;
    const bool is_through_globals = target.end == target.first + 3 && tokens_[target.first].text == "_G";
    if (role == FileSyntax::global || role == FileSyntax::file_local || is_through_globals) {
      Usage::Assignments& variable =
          usage_.variables[role == FileSyntax::file_local ? fmt::format("{}:{}", path_, name)
                                                          : std::string(name)];
      ++variable.count;
      variable.is_in_function |= is_function;
      if (is_function) usage_.played_names.insert(name);
      variable.reads_itself |= is_function && reads_itself;
    }
    if (tokens_[last].is("]") && tokens_[last - 1].kind != Token::Kind::string)
      return note_write(last, name, !tokens_[syntax_.opening_bracket(last) + 1].is("#"));
    if (!is_function || target.end == target.first + 1) return;
    usage_.fields_written.insert(name);
    usage_.played_names.insert(name);
  }

  void read_assignment(const FileSyntax::Assignment& assignment) {
    const std::string_view name = syntax_.last_name(assignment.target);
    const std::vector<std::string_view> names = names_in(assignment.value);
    const bool reads_itself = !assignment.is_in_constructor && std::ranges::count(names, name) != 0 &&
                              assignment.value.end > assignment.value.first + 1;
    if (!assignment.is_in_constructor) read_target(assignment.target, name, reads_itself);
    if (tokens_[assignment.value.first].is("{")) usage_.constructed.insert(name);
    for (std::size_t at = assignment.value.first; at < assignment.value.end;
         at = std::max(at, syntax_.places[at].end) + 1) {
      if (is_callee(at)) usage_.receivers[tokens_[at].text].insert(name);
    }
    if (reads_itself) {
      const std::size_t last = assignment.target.end - 1;
      if (is_in_function(last)) usage_.stepped.insert(name);
      if (is_in_function(last) && !is_own_local(last))
        usage_.stepping_functions.insert(function_around(last));
      return;
    }
    for (const std::string_view source : names) {
      usage_.sources[name].insert(source);
      tie(name, source);
    }
  }

  void read_call(const FileSyntax::Call& call) {
    if (call.arguments.empty()) return;
    if (is_among(call.callee, {"insert", "remove", "sort", "move", "rawset"}))
      note_write(call.arguments[0].first, syntax_.last_name(call.arguments[0]), call.callee == "rawset");
    if (!is_among(call.callee, {"min", "max", "clamp"})) return;
    // Each argument bounds what the others start from.
    for (const Span a : call.arguments) {
      for (const Span b : std::span(call.arguments).first(std::min<std::size_t>(call.arguments.size(), 4))) {
        if (!names_in(a).empty() && !names_in(b).empty()) tie(names_in(a)[0], names_in(b)[0]);
      }
    }
  }

  void read_loop(const FileSyntax::Loop& loop) {
    const std::vector<std::string_view> bounds = names_in(loop.head);
    usage_.looped[{path_, syntax_.places[loop.head.first].function}].insert(bounds.begin(), bounds.end());
    if (!loop.is_numeric) return;
    for (auto write =
             std::ranges::lower_bound(indexed_writes_, std::pair(loop.body.first, std::string_view()));
         write != indexed_writes_.end() && write->first < loop.body.end; ++write) {
      for (const std::string_view bound : bounds) tie(bound, write->second);
    }
  }

  /// The name at which the path ends that starts at a token.
  std::string_view path_from(std::size_t at) const {
    if (tokens_[at].is("#")) ++at;
    while (tokens_[at].kind == Token::Kind::name && tokens_[at + 1].is(".")) at += 2;
    return tokens_[at].kind == Token::Kind::name ? tokens_[at].text : "";
  }

  void read_token(std::size_t at) {
    if (!is_in_function(at)) return;
    const Token& token = tokens_[at];
    const std::string_view before = tokens_[at - 1].kind == Token::Kind::name ? tokens_[at - 1].text : "";
    if (token.kind == Token::Kind::name) usage_.users[token.text].emplace(path_, syntax_.places[at].function);
    if (is_callee(at)) usage_.callers[token.text].insert(function_around(at));
    if (token.is("<") || token.is("<=") || token.is(">") || token.is(">=")) tie(before, path_from(at + 1));
    if (!token.is("[") || before.empty()) return;
    const std::string_view index = path_from(at + 1);
    if (index.empty() || tokens_[at + 1].is("#")) return;
    add_with_aliases(usage_.indexes[before], index);
    usage_.looped[{path_, syntax_.places[at].function}].insert(before);
  }

  Usage& usage_;
  const std::string& path_;
  const FileSyntax& syntax_;
  const Outline& outline_;
  const std::vector<Token>& tokens_;
  Usage::Relation aliases_;
  std::set<std::pair<const Usage::Names*, std::string_view>> is_spread_;
  /// Where each table is written otherwise than by a name.
  std::vector<std::pair<std::size_t, std::string_view>> indexed_writes_;
};

}  // namespace

void Usage::add_file(const std::string& path, const FileSyntax& syntax, const Outline& outline) {
  if (outline.empty()) return;
  UsageReader(*this, path, syntax, outline).run();
  for (std::size_t at = 2; at < syntax.tokens.size(); ++at) {
    if (!syntax.tokens[at - 1].is(".")) continue;
    const bool is_known = syntax.tokens[at - 2].kind == Token::Kind::name &&
                          syntax.places[at - 2].role != FileSyntax::inner_local;
    owners[syntax.tokens[at].text].insert(is_known ? syntax.tokens[at - 2].text : "");
  }
  for (std::size_t function = 1; function < outline.size(); ++function) {
    const std::string& name = outline[function].signs.name;
    int number = 0;
    for (const std::string_view parameter : syntax.parameters[function])
      parameters[parameter].insert(fmt::format("{}#{}", name.substr(name.find_last_of(".:") + 1), ++number));
  }
}

Usage::Names Usage::list_counted() const {
  Names functions = stepping_functions;
  Names counted;
  for (std::vector<std::string_view> queue(functions.begin(), functions.end()); !queue.empty();) {
    const std::string_view function = queue.back();
    queue.pop_back();
    if (const auto own = receivers.find(function); own != receivers.end())
      counted.insert(own->second.begin(), own->second.end());
    if (const auto own = callers.find(function); own != callers.end())
      std::ranges::copy_if(own->second, std::back_inserter(queue),
                           [&](std::string_view caller) { return functions.insert(caller).second; });
  }
  return counted;
}

bool Usage::is_played_with(std::string_view variable) const {
  const auto found = variables.find(variable);
  return found != variables.end() && found->second.is_in_function &&
         (found->second.count > 1 || found->second.reads_itself);
}

Usage::Names globals_read_by_top_level(const FileSyntax& syntax) {
  std::set<std::size_t> targets;
  for (const FileSyntax::Assignment& assignment : syntax.assignments) {
    if (assignment.target.end == assignment.target.first + 1) targets.insert(assignment.target.first);
  }
  Usage::Names assigned;
  Usage::Names read;
  for (std::size_t at = 0; at < syntax.places.size(); ++at) {
    if (syntax.places[at].function != 0 || syntax.places[at].role != FileSyntax::global) continue;
    const std::string_view name = syntax.tokens[at].text;
    if (targets.contains(at)) {
      assigned.insert(name);
    } else if (!assigned.contains(name) || syntax.tokens[at - 1].is("=")) {
      read.insert(name);
    }
  }
  return read;
}

}  // namespace moonstate::detail
