#include "syntax/callback_effects.hpp"

#include <map>
#include <span>

#include "base/hash.hpp"
#include "syntax/call_effects.hpp"

namespace moonstate::detail {
namespace {

/// A top level runs again in each load, so what it makes waits for nothing.
bool is_callback(const FunctionOutline& function) { return function.signs.parent > 0; }

std::size_t parent_of(const FunctionOutline& function) {
  return static_cast<std::size_t>(function.signs.parent);
}

/// For each function, a hash of the names on the way to it.
std::vector<std::uint64_t> list_places(const Outline& outline) {
  std::vector<std::uint64_t> places(outline.size());
  for (std::size_t index = 1; index < outline.size(); ++index)
    places[index] = Hash().add(places[parent_of(outline[index])]).add(outline[index].signs.name).value();
  return places;
}

/// An assignment may be tuned as it moves. Calls are mostly told apart by their literals.
Word word_of_effect(std::uint64_t place, const Step& step) {
  return to_word(
      Hash().add(place).add(step.kind == Step::statement ? step.text_without_literals : step.text));
}

/// By function: its calls and assignments, if it is a callback or has one. To declare a local is no effect.
std::vector<std::vector<const Step*>> list_effects(const Outline& outline) {
  std::vector<bool> counts(outline.size());
  for (std::size_t index = 0; index < outline.size(); ++index) {
    if (is_callback(outline[index])) counts[index] = counts[parent_of(outline[index])] = true;
  }
  std::vector<std::vector<const Step*>> effects(outline.size());
  for (std::size_t index = 0; index < outline.size(); ++index) {
    if (!counts[index]) continue;
    const std::vector<Step>& steps = outline[index].steps;
    std::vector<bool> follows_declaration(steps.size() + 1);
    for (const Local& local : outline[index].locals) {
      if (local.value.end != 0) follows_declaration[local.first_step] = true;
    }
    for (std::size_t at = 0; at < steps.size(); ++at) {
      if (steps[at].kind == Step::call_statement ||
          (steps[at].kind == Step::statement && !follows_declaration[at + 1]))
        effects[index].push_back(&steps[at]);
    }
  }
  return effects;
}

}  // namespace

Tally tally_effects(const Outline& outline) {
  const std::vector<std::uint64_t> places = list_places(outline);
  const std::vector<std::vector<const Step*>> effects = list_effects(outline);
  std::map<Word, std::uint32_t> counts;
  for (std::size_t index = 0; index < outline.size(); ++index) {
    for (const Step* step : effects[index]) ++counts[word_of_effect(places[index], *step)];
  }
  return {counts.begin(), counts.end()};
}

MovedEffects::MovedEffects(const Tally& before, const Outline& today, const FileSyntax& syntax)
    : outline_(today), places_(list_places(today)), gained_(today.size()) {
  for (const auto& [word, count] : before) changes_[word] -= count;
  for (const auto& [word, count] : tally_effects(today)) changes_[word] += count;
  DeclaredFunctions declared;
  add_declared_functions(today, declared);
  std::map<const Step*, const FunctionOutline*> helpers;
  for (const FileSyntax::Call& call : syntax.calls) {
    const std::size_t caller = syntax.places[call.token].function;
    calls_.emplace(caller, call.callee);
    if (declared[call.callee] != nullptr) helpers[&today[caller].steps[call.step]] = declared[call.callee];
  }
  const std::vector<std::vector<const Step*>> effects = list_effects(today);
  for (std::size_t index = 0; index < today.size(); ++index) {
    const auto change_of = [&](const Step& step) -> std::int64_t& {
      return changes_[word_of_effect(places_[index], step)];
    };
    std::vector<Step>& gained = gained_[index];
    for (const Step* step : effects[index]) {
      if (change_of(*step) <= 0) continue;
      gained.push_back(*step);
      // What has only gone into a helper is neither lost nor gained.
      for (const Step& helped : helpers.contains(step) ? helpers[step]->steps : std::span<const Step>()) {
        if (helped.kind == Step::statement && ++change_of(helped) > 0)
          gained.emplace_back(helped).line = step->line;
      }
    }
  }
}

int MovedEffects::find_between(std::size_t loser, std::size_t gainer) const {
  for (const Step& step : gained_[gainer]) {
    const auto change = changes_.find(word_of_effect(places_[loser], step));
    if (change != changes_.end() && change->second < 0) return step.line;
  }
  return 0;
}

std::optional<MovedEffects::Move> MovedEffects::find(std::size_t function) const {
  // What its maker calls at once is a part of that.
  if (!is_callback(outline_[function]) ||
      calls_.contains({parent_of(outline_[function]), own_name(outline_[function])}))
    return std::nullopt;
  // The functions inside it come right after it.
  for (std::size_t inner = function;
       inner == function || (inner < outline_.size() && parent_of(outline_[inner]) >= function); ++inner) {
    for (std::size_t outer = function; is_callback(outline_[outer]);) {
      outer = parent_of(outline_[outer]);
      if (const int line = find_between(outer, inner)) return Move{line, true};
      if (const int line = find_between(inner, outer)) return Move{line, false};
    }
  }
  return std::nullopt;
}

}  // namespace moonstate::detail
