#include "document/outline_text.hpp"

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"

namespace moonstate::detail {
namespace {

constexpr std::string_view sign_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr int digit_bits = 6;
constexpr std::string_view step_kinds = "cCtsiTELNG.";
/// By whether a function is declared, and whether it was unique.
constexpr std::string_view function_kinds = "adAD";

[[noreturn]] void fail_for_outline() { fail_invalid("`outline` is garbled"); }

void append_sign(std::string& text, Sign sign, int bits = sign_bits) {
  for (; bits > 0; bits -= digit_bits) text += sign_digits[sign >> (bits - digit_bits) & 63];
}

std::size_t take_letter(std::string_view& text, std::string_view letters) {
  const std::size_t place = text.empty() ? std::string_view::npos : letters.find(text[0]);
  if (place == std::string_view::npos) fail_for_outline();
  text.remove_prefix(1);
  return place;
}

Sign take_sign(std::string_view& text, int bits = sign_bits) {
  Sign sign = 0;
  for (; bits > 0; bits -= digit_bits) sign = sign << digit_bits | take_letter(text, sign_digits);
  return sign;
}

}  // namespace

std::string write_tally(const Tally& tally) {
  std::string text;
  for (const auto& [word, count] : tally) {
    append_sign(text, word, word_bits);
    if (count != 1) text += fmt::format("({})", count);
  }
  return text;
}

Tally read_tally(std::string_view text) {
  Tally tally;
  while (!text.empty()) {
    tally.emplace_back(static_cast<Word>(take_sign(text, word_bits)), 1);
    if (!text.starts_with('(')) continue;
    const char* end = std::from_chars(text.data() + 1, text.data() + text.size(), tally.back().second).ptr;
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    take_letter(text, ")");
  }
  return tally;
}

std::string write_signs(const FunctionSigns& signs) {
  std::string text = std::to_string(signs.parent + 1);
  text += function_kinds[(signs.is_declared ? 1U : 0U) + (signs.was_unique ? 2U : 0U)];
  append_sign(text, signs.body);
  append_sign(text, signs.setting);
  append_sign(text, signs.body_without_numbers);
  for (const std::uint32_t hash : signs.sketch) append_sign(text, hash, sketch_bits);
  if (signs.branch != 0 || signs.target != 0) {
    append_sign(text += ':', signs.branch);
    append_sign(text, signs.target);
  }
  return text + " " + signs.name;
}

FunctionSigns read_signs(std::string_view text) {
  FunctionSigns signs;
  std::uint32_t parent = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), parent);
  const std::size_t space = text.find(' ');
  if (error != std::errc() || parent > INT32_MAX || space == std::string_view::npos) fail_for_outline();
  signs.parent = static_cast<int>(parent) - 1;
  signs.name = text.substr(space + 1);
  text = text.substr(0, space).substr(static_cast<std::size_t>(end - text.data()));
  const std::size_t kind = take_letter(text, function_kinds);
  signs.is_declared = (kind & 1) != 0;
  signs.was_unique = (kind & 2) != 0;
  signs.body = take_sign(text);
  if (text.empty()) return signs;
  signs.setting = take_sign(text);
  signs.body_without_numbers = take_sign(text);
  while (!text.empty() && text[0] != ':')
    signs.sketch.push_back(static_cast<std::uint32_t>(take_sign(text, sketch_bits)));
  if (!text.empty()) {
    text.remove_prefix(1);
    signs.branch = take_sign(text);
    signs.target = take_sign(text);
  }
  if (signs.sketch.size() > sketch_size || !std::ranges::is_sorted(signs.sketch)) fail_for_outline();
  return signs;
}

std::string write_steps(std::span<const Step> steps) {
  std::string text;
  for (const Step& step : steps) {
    text += static_cast<char>(step.kind);
    for (const Sign sign : {step.text, step.text_without_literals, step.head}) append_sign(text, sign);
    if (step.is_call()) append_sign(text, step.begun);
  }
  return text;
}

std::vector<Step> read_steps(std::string_view text) {
  std::vector<Step> steps;
  while (!text.empty()) {
    Step& step = steps.emplace_back(Step{static_cast<Step::Kind>(step_kinds[take_letter(text, step_kinds)])});
    for (Sign* sign : {&step.text, &step.text_without_literals, &step.head}) *sign = take_sign(text);
    if (step.is_call()) step.begun = take_sign(text);
  }
  return steps;
}

}  // namespace moonstate::detail
