#include "syntax/function_builder.hpp"

#include <algorithm>

namespace moonstate::detail {

std::size_t FunctionBuilder::add_step(Step::Kind kind, int line, std::size_t first, std::size_t head_end) {
  const std::size_t step = outline.steps.size();
  outline.steps.push_back({kind, tokens.sign_from(first), tokens.sign_from(first, TokenHashes::literals),
                           tokens.sign(first, head_end, TokenHashes::literals),
                           tokens.sign(std::min(statement_start_, first), first, TokenHashes::strings),
                           line});
  if (outline.steps.back().is_call()) outline.calls.push_back(step);
  close_uses(first, step);
  return step;
}

void FunctionBuilder::set_condition(std::size_t step, std::size_t first) {
  outline.steps[step].text = tokens.sign_from(first);
  outline.steps[step].text_without_literals = tokens.sign_from(first, TokenHashes::literals);
  add_step(Step::idle_statement, outline.steps[step].line, first, first);
}

void FunctionBuilder::close_uses(std::size_t first, std::size_t step) {
  for (; !open_uses_.empty() && open_uses_.back().place >= first; open_uses_.pop_back()) {
    const OpenUse& use = open_uses_.back();
    if (use.local) {
      outline.locals[*use.local].uses.push_back({step, use.is_write});
    } else {
      outline.outer_uses.emplace_back(use.name, NameUse{step, use.is_write});
    }
  }
}

void FunctionBuilder::close_scope(std::size_t scope) {
  for (; in_scope_.size() > scope; in_scope_.pop_back())
    outline.locals[in_scope_.back()].end_step = outline.steps.size();
}

Local& FunctionBuilder::declare(std::string_view name) {
  in_scope_.push_back(outline.locals.size());
  return outline.locals.emplace_back(Local{name, outline.steps.size()});
}

void FunctionBuilder::add_goto(std::string_view name) {
  const auto label = labels_.find(name);
  if (label != labels_.end())
    outline.first_repeated_step = std::min(outline.first_repeated_step.value_or(SIZE_MAX), label->second);
}

std::optional<std::size_t> FunctionBuilder::find_local(std::string_view name) const {
  for (auto local = in_scope_.rbegin(); local != in_scope_.rend(); ++local) {
    if (outline.locals[*local].name == name) return *local;
  }
  return std::nullopt;
}

FileSyntax::Role FunctionBuilder::use(const Token& name) {
  FileSyntax::Role role = FileSyntax::global;
  using enum TokenHashes::Scope;
  TokenHashes::Scope scope = global;
  // In each function that it passes on the way out, it is used where the function inside stands.
  for (FunctionBuilder* function = this; function != nullptr && scope == global;
       function = function->outer_) {
    const std::optional<std::size_t> found = function->find_local(name.text);
    if (found || function == this) function->open_uses_.push_back({function->here(), name.text, found});
    if (found) scope = function == this ? local : upvalue;
    if (found) role = function->outer_ == nullptr ? FileSyntax::file_local : FileSyntax::inner_local;
    if (found && function->outline.locals[*found].is_constant) scope = constant;
  }
  tokens.add(name, scope);
  return role;
}

void FunctionBuilder::assign_to(std::size_t place) {
  OpenUse& own = open_uses_.back();
  if (own.place != place) return;
  own.is_write = true;
  if (own.local) return;
  for (FunctionBuilder* function = outer_; function != nullptr; function = function->outer_) {
    if (!function->find_local(own.name)) continue;
    function->open_uses_.back().is_write = true;
    return;
  }
  outline.assigned_globals.push_back(own.name);
}

std::optional<std::size_t> FunctionBuilder::generated_function(std::string_view name) const {
  const auto found = generated_.find(name);
  return found == generated_.end() ? std::nullopt : std::optional(found->second);
}

void FunctionBuilder::add_inner(const FunctionSigns& inner) {
  inner_bodies_.add(inner.body);
  inner_bodies_without_numbers_.add(inner.body_without_numbers);
  tokens.add_sketch(inner.sketch);
}

FunctionOutline FunctionBuilder::finish() {
  close_scope(0);
  outline.signs.body = to_sign(inner_bodies_.add(tokens.sign_from(0)).value());
  outline.signs.body_without_numbers =
      to_sign(inner_bodies_without_numbers_.add(tokens.sign_from(0, TokenHashes::numbers)).value());
  outline.signs.sketch = tokens.sketch();
  return std::move(outline);
}

}  // namespace moonstate::detail
