#include "syntax/set_ups.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

namespace moonstate::detail {
namespace {

class SubjectFinder {
 public:
  explicit SubjectFinder(const FileSyntax& syntax)
      : syntax_(syntax), tokens_(syntax.tokens), returns_(find_early_returns(syntax)) {}

  std::vector<Subject> run() {
    std::vector<const FileSyntax::Assignment*> assignments;
    for (const FileSyntax::Assignment& assignment : syntax_.assignments) {
      if (function_at(assignment.target.first) != 0) assignments.push_back(&assignment);
    }
    std::ranges::sort(assignments, {}, [](const auto* assignment) { return assignment->target.first; });
    read_constructors(assignments);
    for (const FileSyntax::Call& call : syntax_.calls) {
      if (call.callee == "setmetatable" && call.arguments.size() == 2)
        metatables_.emplace(call.arguments[0].first, &call);
    }
    for (const FileSyntax::Assignment* assignment : assignments) {
      if (!assignment->is_in_constructor) read_assignment(*assignment);
    }
    for (const auto& [token, call] : metatables_) read_metatable(*call);
    // A table that a call gave may be an old one, unless the function hands it on as its own.
    for (const std::size_t index : from_calls_) {
      Subject& subject = subjects_[index];
      if (!subject.has_metatable && !returned_.contains({subject.function, subject.path[0]}))
        subject.set_ups.clear();
    }
    std::erase_if(subjects_,
                  [](const Subject& subject) { return subject.set_ups.empty() && !subject.has_metatable; });
    return std::move(subjects_);
  }

 private:
  using Path = std::vector<std::string_view>;
  using Span = FileSyntax::Span;
  struct Known {
    std::size_t subject = 0;
    std::uint32_t block = 0;
  };

  std::size_t function_at(std::size_t token) const { return syntax_.places[token].function; }

  /// Empty unless the tokens are names with dots between.
  Path path_in(Span span) const {
    Path path;
    for (std::size_t at = span.first; at < span.end; at += 2) {
      if (tokens_[at].kind != Token::Kind::name || (at + 1 < span.end && !tokens_[at + 1].is("."))) return {};
      path.push_back(tokens_[at].text);
    }
    return path;
  }

  std::size_t add_subject(Subject::Kind kind, std::size_t token) {
    const FileSyntax::Place& place = syntax_.places[token];
    subjects_.push_back({.kind = kind,
                         .function = place.function,
                         .is_unconditional = kind != Subject::Kind::made ||
                                             (place.block == 0 && token < returns_[place.function]),
                         .step = place.step});
    return subjects_.size() - 1;
  }

  void read_constructors(const std::vector<const FileSyntax::Assignment*>& assignments) {
    std::vector<std::size_t> open;
    auto next = assignments.begin();
    for (std::size_t at = 0; at + 1 < tokens_.size(); ++at) {
      if (function_at(at) == 0 || function_at(at) == FileSyntax::no_function) continue;
      if (tokens_[at].is("{")) open.push_back(constructors_[at] = add_subject(Subject::Kind::made, at));
      if (tokens_[at].is("}")) open.pop_back();
      if (tokens_[at].is("return")) returned_.emplace(function_at(at), tokens_[at + 1].text);
      for (; next != assignments.end() && (*next)->target.first == at; ++next) {
        if ((*next)->is_in_constructor && (*next)->target.end == at + 1)
          subjects_[open.back()].set_ups.push_back({tokens_[at].text, FileSyntax::field, at, (*next)->value});
      }
    }
  }

  /// The constructor whose table a value is, as in `{}`, `o or {}` and `setmetatable({}, Unit)`.
  std::optional<std::size_t> constructor_in(Span value) const {
    const bool is_wrapped = metatables_.contains(value.first + 2) ||
                            (value.first + 2 < value.end && tokens_[value.first + 1].is("or"));
    const std::size_t first = value.first + (is_wrapped && !tokens_[value.first].is("{") ? 2 : 0);
    const auto found = value.first == value.end ? constructors_.end() : constructors_.find(first);
    return found == constructors_.end() ? std::nullopt : std::optional(found->second);
  }

  void name_made_table(const FileSyntax::Assignment& assignment, const Path& path) {
    const std::size_t first = assignment.target.first;
    const Span value = assignment.value;
    std::optional<std::size_t> made = constructor_in(value);
    const bool is_own = syntax_.places[first].role == FileSyntax::inner_local && path.size() == 1;
    if (!made && is_own && value.end > value.first && tokens_[value.end - 1].is(")"))
      made = from_calls_.emplace_back(add_subject(Subject::Kind::made, first));
    if (!made) return;
    subjects_[*made].path = path;
    subjects_[*made].role = syntax_.places[first].role;
    known_[{function_at(first), path}] = {*made, syntax_.places[first].block};
  }

  std::optional<Known> subject_of(std::size_t token, const Path& table) {
    const std::size_t function = function_at(token);
    if (const auto found = known_.find({function, table}); found != known_.end()) return found->second;
    const FileSyntax::Role role = syntax_.places[token].role;
    const auto& parameters = syntax_.parameters[function];
    const bool is_given =
        !table.empty() && (table[0] == "self" || (!parameters.empty() && table[0] == parameters[0]));
    if (role == FileSyntax::inner_local && !is_given) return std::nullopt;
    using enum Subject::Kind;
    const std::size_t subject = add_subject(table.empty()                   ? variables
                                            : is_given && table.size() == 1 ? given
                                                                            : reached,
                                            token);
    subjects_[subject].path = table;
    subjects_[subject].role = role;
    return known_[{function, table}] = {subject, 0};
  }

  void read_assignment(const FileSyntax::Assignment& assignment) {
    const Path path = path_in(assignment.target);
    if (path.empty()) return;
    const std::size_t first = assignment.target.first;
    const std::size_t last = assignment.target.end - 1;
    const bool is_own_local = path.size() == 1 && syntax_.places[first].role == FileSyntax::inner_local;
    const std::optional<Known> known =
        is_own_local ? std::nullopt : subject_of(first, {path.begin(), path.end() - 1});
    name_made_table(assignment, path);
    if (!known || known->block != syntax_.places[first].block) return;
    Subject& subject = subjects_[known->subject];
    if (subject.kind != Subject::Kind::made && first > returns_[subject.function]) return;
    for (std::size_t at = assignment.value.first; at + (last - first) < assignment.value.end;
         at = std::max(at, syntax_.places[at].end) + 1) {
      if (!tokens_[at - 1].is(".") && path_in({at, at + 1 + last - first}) == path) return;
    }
    subject.set_ups.push_back({path.back(), syntax_.places[last].role, last, assignment.value});
  }

  void read_metatable(const FileSyntax::Call& call) {
    const Span table = call.arguments[0];
    const auto named = known_.find({function_at(table.first), path_in(table)});
    const std::optional<std::size_t> index =
        named != known_.end() && !named->first.second.empty() ? named->second.subject : constructor_in(table);
    if (!index || subjects_[*index].kind != Subject::Kind::made) return;
    subjects_[*index].has_metatable = true;
    for (std::size_t at = call.arguments[1].first; at < call.arguments[1].end; ++at) {
      const FileSyntax::Role role = syntax_.places[at].role;
      if (role == FileSyntax::global || role == FileSyntax::file_local)
        subjects_[*index].classes.push_back(tokens_[at].text);
    }
  }

  const FileSyntax& syntax_;
  const std::vector<Token>& tokens_;
  std::vector<std::size_t> returns_;
  std::vector<Subject> subjects_;
  /// These two go by tokens.
  std::map<std::size_t, std::size_t> constructors_;
  std::map<std::size_t, const FileSyntax::Call*> metatables_;
  std::map<std::pair<std::size_t, Path>, Known> known_;
  std::vector<std::size_t> from_calls_;
  std::set<std::pair<std::size_t, std::string_view>> returned_;
};

}  // namespace

std::vector<Subject> find_subjects(const FileSyntax& syntax) { return SubjectFinder(syntax).run(); }

std::vector<std::size_t> find_early_returns(const FileSyntax& syntax) {
  std::vector<std::size_t> returns(syntax.parameters.size(), syntax.tokens.size());
  for (std::size_t at = syntax.tokens.size(); at-- > 0;) {
    if (syntax.places[at].block != 0 && (syntax.tokens[at].is("return") || syntax.tokens[at].is("goto")))
      returns[syntax.places[at].function] = at;
  }
  return returns;
}

Word word_of(const Outline& outline, const Subject& subject, const SetUp& set_up) {
  return word_of(FileSyntax::none, fmt::format("{} {}.{}=", outline[subject.function].signs.name,
                                               fmt::join(subject.path, "."), set_up.name));
}

Word word_of_any(const SetUp& set_up) { return word_of(FileSyntax::none, fmt::format("{}=", set_up.name)); }

}  // namespace moonstate::detail
