#include "syntax/vocabulary.hpp"

#include <bit>

#include "syntax/callback_effects.hpp"
#include "syntax/set_ups.hpp"

namespace moonstate::detail {
namespace {

class Tallier {
 public:
  void add(Word word) {
    const auto [place, is_new] = places_.try_emplace(word, tally.size());
    if (is_new) tally.emplace_back(word, 0);
    ++tally[place->second].second;
  }

  Tally tally;

 private:
  std::unordered_map<Word, std::size_t> places_;
};

bool ends_operand(const Token& token) {
  return token.kind == Token::Kind::name || token.kind == Token::Kind::number || token.is(")") ||
         token.is("]");
}

void tally_literal_tokens(const FileSyntax& syntax, Tallier& literals) {
  for (std::size_t at = 0; at < syntax.tokens.size(); ++at) {
    const FileSyntax::Place& place = syntax.places[at];
    std::optional<Literal> value = value_of_literal(syntax.tokens[at]);
    // The bounds of a draw are not its result.
    if (!value || (place.argument != 0 && place.callee == "random")) continue;
    if (at >= 2 && syntax.tokens[at - 1].is("-") && !ends_operand(syntax.tokens[at - 2]))
      value = evaluate(syntax, {at - 1, at + 1}, {}).value_or(*value);
    if (!place.target.empty()) literals.add(word_of(place.target, *value));
    if (place.argument != 0)
      literals.add(word_of(fmt::format("{}#{}", place.callee, place.argument), *value));
    if (place.target.empty() && place.argument == 0) literals.add(word_of("", *value));
  }
}

/// So that a value is seen to change, also where another record takes the one that it had.
void tally_fields_of_records(const FileSyntax& syntax, Tallier& literals) {
  struct Record {
    std::string name;
    std::vector<std::pair<std::string_view, Literal>> fields;
  };
  std::map<std::size_t, const FileSyntax::Assignment*> assignments;
  for (const FileSyntax::Assignment& assignment : syntax.assignments)
    assignments[assignment.value.first] = &assignment;
  std::vector<Record> open;
  for (std::size_t at = 0; at < syntax.tokens.size(); ++at) {
    const auto own = assignments.find(at);
    const std::string_view key = own == assignments.end() ? "" : syntax.last_name(own->second->target);
    if (syntax.tokens[at].is("{")) {
      open.push_back({std::string(key), {}});
    } else if (syntax.tokens[at].is("}")) {
      for (const auto& [field, value] : open.back().fields) {
        if (!open.back().name.empty()) literals.add(word_of(target_in(open.back().name, field), value));
      }
      open.pop_back();
    } else if (!key.empty() && own->second->is_in_constructor && !open.empty()) {
      const std::optional<Literal> value = evaluate(syntax, own->second->value, {});
      const auto* text = value ? std::get_if<std::string>(&*value) : nullptr;
      if (text != nullptr && (key == "id" || (key == "name" && open.back().name.empty()))) {
        open.back().name = *text;
      } else if (value) {
        open.back().fields.emplace_back(key, *value);
      }
    }
  }
}

void tally_constant_expressions(const FileSyntax& syntax, Tallier& literals) {
  std::map<std::string_view, int> counts;
  const auto is_variable = [&](const FileSyntax::Assignment& assignment) {
    const FileSyntax::Role role = syntax.places[assignment.target.first].role;
    return assignment.target.end == assignment.target.first + 1 &&
           (role == FileSyntax::global || role == FileSyntax::file_local);
  };
  for (const FileSyntax::Assignment& assignment : syntax.assignments)
    counts[syntax.tokens[assignment.target.first].text] += is_variable(assignment) ? 1 : 0;
  Constants constants;
  for (const FileSyntax::Assignment& assignment : syntax.assignments) {
    const std::optional<Literal> value = evaluate(syntax, assignment.value, constants);
    if (!value) continue;
    const std::string_view name = syntax.last_name(assignment.target);
    if (!evaluate(syntax, assignment.value, {}) || assignment.value.end > assignment.value.first + 2)
      literals.add(word_of(name, *value));
    if (is_variable(assignment) && counts[name] == 1) constants[name] = *value;
  }
}

}  // namespace

Word to_word(const Hash& hash) { return static_cast<Word>(Hash(hash).add(0).value() >> (64 - word_bits)); }

Word word_of(FileSyntax::Role role, std::string_view text) {
  return to_word(Hash().add(static_cast<std::uint64_t>(role)).add(text));
}

Word word_of(std::string_view target, const Literal& value) {
  Hash hash;
  hash.add(target).add(value.index());
  if (const auto* text = std::get_if<std::string>(&value)) return to_word(hash.add(*text));
  if (const auto* real = std::get_if<double>(&value))
    return to_word(hash.add(std::bit_cast<std::uint64_t>(*real)));
  return to_word(hash.add(static_cast<std::uint64_t>(value.index() == 0 ? std::int64_t{std::get<bool>(value)}
                                                                        : std::get<std::int64_t>(value))));
}

std::vector<Phrase> phrases_of(const FileSyntax& syntax) {
  std::vector<Phrase> phrases(syntax.parameters.size());
  for (std::size_t at = 0; at < syntax.tokens.size(); ++at) {
    const Token& token = syntax.tokens[at];
    const FileSyntax::Place& place = syntax.places[at];
    if (place.function == FileSyntax::no_function) continue;
    const Word word = place.role == FileSyntax::string
                          ? word_of(place.role, std::get<std::string>(value_of_literal(token).value()))
                          : word_of(place.role, token.text);
    phrases[place.function].items.push_back({word, place.role, at});
  }
  return phrases;
}

Word wording_of(const Phrase& phrase, const std::unordered_map<Word, Word>& instead) {
  Hash hash;
  // A function's own locals count by the order in which they come, so their names are free.
  std::unordered_map<Word, std::size_t> locals;
  for (const Phrase::Item& item : phrase.items) {
    if (item.role == FileSyntax::inner_local) {
      hash.add(locals.try_emplace(item.word, locals.size()).first->second);
    } else {
      const auto other = item.role == FileSyntax::none ? instead.end() : instead.find(item.word);
      hash.add(other == instead.end() ? item.word : other->second);
    }
  }
  return to_word(hash);
}

Vocabulary vocabulary_of(const FileSyntax& syntax, const Outline& outline) {
  Vocabulary vocabulary;
  std::vector<const Phrase::Item*> by_token(syntax.tokens.size());
  const std::vector<Phrase> phrases = phrases_of(syntax);
  for (const Phrase& phrase : phrases) {
    vocabulary.wordings.push_back(wording_of(phrase));
    for (const Phrase::Item& item : phrase.items) by_token[item.token] = &item;
  }
  Tallier words;
  for (const Phrase::Item* item : by_token) {
    if (item != nullptr && item->role != FileSyntax::none && item->role != FileSyntax::inner_local)
      words.add(item->word);
  }
  Tallier literals;
  tally_literal_tokens(syntax, literals);
  tally_constant_expressions(syntax, literals);
  tally_fields_of_records(syntax, literals);
  for (const Subject& subject : find_subjects(syntax)) {
    for (const SetUp& set_up : subject.set_ups) {
      literals.add(word_of(outline, subject, set_up));
      literals.add(word_of_any(set_up));
    }
  }
  vocabulary.words = std::move(words.tally);
  vocabulary.literals = std::move(literals.tally);
  vocabulary.effects = tally_effects(outline);
  return vocabulary;
}

}  // namespace moonstate::detail
