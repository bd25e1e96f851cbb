#include "plan/functions.hpp"

#include <fmt/ranges.h>
#include <algorithm>

#include "graph/expect.hpp"
#include "graph/function_name.hpp"
#include "json/host_json.hpp"
#include "plan/rename_offers.hpp"

namespace moonstate::detail {
namespace {

Problem function_is_gone(CodeCatalog& catalog, std::string_view name) {
  const std::string path(file_of_function(name));
  const std::string& failure = catalog.file(path).failure;
  return {Code::function_gone,
          "",
          path,
          0,
          describe_function(name) + " is gone" + (failure.empty() ? "" : " (" + failure + ")"),
          "keep a function of that name in that file"};
}

std::string name_with_nth(std::string_view name, std::int64_t nth) {
  return nth == 0 ? std::string(name) : fmt::format("{}#{}", name, nth);
}

/// Without an outline, a function is sought only among those that have its `$fn`.
FunctionMatch match_among_namesakes(CodeCatalog& catalog, const FunctionEvidence& evidence) {
  const std::string path(file_of_function(evidence.name));
  const FileCode& file = catalog.file(path);
  const auto named = file.by_name.find(evidence.name);
  if (named == file.by_name.end()) return {nullptr, function_is_gone(catalog, evidence.name)};
  if (const FunctionCode* code = find_function(named->second, evidence)) return {code};
  const std::vector<const FunctionCode*>& all = named->second.all;
  const std::string fix = "give each a name of its own";
  return {
      nullptr,
      {Code::function_ambiguous, "", path, all.front()->facts.line,
       fmt::format("{} has changed, and its name fits {}; {}", describe_function(evidence.name),
                   all.size() == 1 ? "what were several functions" : fmt::format("{} functions", all.size()),
                   fix),
       fix},
      nullptr,
      all};
}

/// A stand-in was saved without an outline, and another function may have its `$fn` by now.
FunctionMatch match_stand_in(CodeCatalog& catalog, const FunctionEvidence& evidence,
                             std::string_view comeback) {
  const FileCode& file = catalog.file(file_of_function(evidence.name));
  const auto named = file.by_name.find(evidence.name);
  const FunctionCode* code = nullptr;
  if (named != file.by_name.end() && comeback != Comeback::never) {
    code = function_by_fingerprint(named->second, evidence);
    if (code == nullptr && comeback == Comeback::by_name)
      code = function_by_sole_name(named->second, evidence);
  }
  return {code, code == nullptr ? function_is_gone(catalog, evidence.name) : Problem()};
}

}  // namespace

std::string_view comeback_of(const Graph& document, NodeId id) {
  const Datum value = document.get(Datum::of_node(id), Tag::missing);
  if (value.is_nil()) return "";
  for (const std::string_view known : {Comeback::by_name, Comeback::by_code}) {
    if (expect_text(document, value, "`$missing`") == known) return known;
  }
  return Comeback::never;
}

FunctionMatching& FunctionFinder::matching() {
  if (matching_) return *matching_;
  std::set<std::string> running;
  for (const auto& entry : catalog_->files()) running.insert(entry.first);
  return matching_.emplace(terms_.outline->program(), terms_.outline->today, std::move(running));
}

/// Null if Lua cannot compile its file.
const FunctionCode* FunctionFinder::code_at(const FunctionAt& function) {
  const std::vector<FunctionCode>& all = catalog_->file(function.file).functions;
  return all.size() == terms_.outline->today.file(function.file)->outline().size() ? &all[function.index]
                                                                                   : nullptr;
}

bool FunctionFinder::is_taken(const FunctionCode& code) {
  return terms_.outline != nullptr && matching().is_taken({code.file, code.index});
}

bool FunctionFinder::is_new(const FunctionCode& code) {
  const SavedOutline* outline = terms_.outline;
  if (outline == nullptr || !outline->today.file(code.file)) return false;
  if (!outline->has_changed(code.file) && !outline->lacks(code.file)) return false;
  // It may have come from any file that has changed.
  for (const std::string& file : outline->changed_files()) {
    const std::size_t count =
        matched_files_.insert(file).second ? outline->program().at(file).functions.size() : 0;
    for (std::size_t index = 0; index < count; ++index) matching().find(file, index);
  }
  return !is_taken(code);
}

/// Where a `$fn` does not have an old function's declared name, the outline does.
std::string FunctionFinder::title_of(const FunctionEvidence& evidence, std::size_t index) const {
  const std::string path(file_of_function(evidence.name));
  const std::vector<FunctionSigns>& functions = terms_.outline->program().at(path).functions;
  return has_lost_its_name(evidence.name, functions[index]) ? path + ":" + declared_name(functions, index)
                                                            : std::string(evidence.name);
}

void FunctionFinder::settle(NodeId closure, const FunctionCode& code) {
  by_node_.set(closure, &settled_.try_emplace({&code, nullptr}, FunctionMatch{&code}).first->second);
}

bool FunctionFinder::fits(NodeId closure, const FunctionCode& there, bool has_written_key) {
  const FunctionMatch& match = find(closure);
  if (match.code != nullptr) return match.code == &there;
  const std::string_view name = document_.text(document_.get(Datum::of_node(closure), Tag::fn));
  const bool has_title = match.was != nullptr && has_lost_its_name(name, *match.was);
  if (has_title
          ? title_of({name, ""}, document_.get(Datum::of_node(closure), Tag::index).bits()) != there.title
          : name != there.name && name != there.title)
    return false;
  if (std::ranges::count(match.candidates, &there) == 0 && (!has_written_key || is_taken(there)))
    return false;
  by_node_.set(
      closure,
      &settled_.try_emplace({&there, match.was}, FunctionMatch{&there, {}, match.was}).first->second);
  return true;
}

FunctionMatch FunctionFinder::match_in_outline(const FunctionEvidence& evidence, std::size_t index) {
  constexpr std::size_t most_listed = 8;
  const std::string path(file_of_function(evidence.name));
  const FunctionMatching::Result result = matching().find(path, index);
  const auto place_of = [&](const FunctionAt& function) {
    return fmt::format("{}:{}", function.file,
                       terms_.outline->today.file(function.file)->outline()[function.index].line);
  };
  if (result.old_body) {
    notes.push_back(fmt::format("{} follows its name to a new body; its old body is now at {}",
                                describe_function(title_of(evidence, index)), place_of(*result.old_body)));
  }
  if (const FunctionCode* code = result.found ? code_at(*result.found) : nullptr)
    return {code, {}, nullptr, {}, result.is_twin};
  std::vector<const FunctionCode*> candidates;
  for (const FunctionAt& candidate : result.candidates) candidates.push_back(code_at(candidate));
  // Where the source leaves several, the compiled code may still tell.
  const auto& by_name = catalog_->file(path).by_name;
  const auto named = by_name.find(evidence.name);
  const FunctionCode* alike = named == by_name.end() ? nullptr : function_by_shape(named->second, evidence);
  if (alike != nullptr && std::ranges::count(candidates, alike) != 0) return {alike};
  if (result.candidates.empty()) return {nullptr, function_is_gone(*catalog_, title_of(evidence, index))};
  std::vector<std::string> places;
  for (const FunctionAt& candidate : result.candidates) {
    if (places.size() <= most_listed)
      places.push_back(places.size() == most_listed ? "..." : place_of(candidate));
  }
  const std::string fix = "give each a name of its own";
  const FunctionCode* first = code_at(result.candidates[0]);
  return {nullptr,
          {Code::function_ambiguous, "", result.candidates[0].file, first == nullptr ? 0 : first->facts.line,
           fmt::format("{} has changed, and {} ({}); {}", describe_function(title_of(evidence, index)),
                       places.size() == 1 ? "only may be the function that is now in its place"
                                          : fmt::format("fits {} functions", result.candidates.size()),
                       fmt::join(places, ", "), fix),
           fix},
          nullptr,
          std::move(candidates)};
}

FunctionMatch FunctionFinder::match(Datum closure, const FunctionEvidence& evidence) {
  if (const std::string_view comeback = comeback_of(document_, closure.node()); !comeback.empty())
    return match_stand_in(*catalog_, evidence, comeback);
  const SavedOutline* outline = terms_.outline;
  const std::string_view file = file_of_function(evidence.name);
  const Datum index = document_.get(closure, Tag::index);
  if (file.starts_with(rerun_prefix) && !catalog_->has(file)) {
    const std::string name = name_before_rerun(evidence.name);
    return match_among_namesakes(*catalog_, {name, evidence.fingerprint, evidence.nth});
  }
  // In an unchanged file it has its old place, though another build of Lua may compile it otherwise.
  if (outline != nullptr && index.is(Kind::integer) && outline->program().contains(file) &&
      !outline->has_changed(file)) {
    const std::vector<FunctionCode>& all = catalog_->file(file).functions;
    if (index.bits() < all.size() && all[index.bits()].name == evidence.name &&
        all[index.bits()].nth == evidence.nth)
      return {&all[index.bits()]};
  }
  if (outline == nullptr || !outline->has_changed(file) || index.is_nil())
    return match_among_namesakes(*catalog_, evidence);
  const std::vector<FunctionSigns>& functions = outline->program().find(file)->second.functions;
  if (expect_integer(index, "`$index`") < 0 || index.bits() >= functions.size())
    fail_invalid("an `$index` is not in the outline");
  FunctionMatch found = match_in_outline(evidence, index.bits());
  // In a twin, a name may stand for a global.
  const auto is_upvalue = [&](Datum key) {
    return !key.is(Kind::string) ||
           std::ranges::count(found.code->facts.upvalues, document_.text(key), &UpvalueFacts::name) != 0;
  };
  if (found.is_twin && !std::ranges::all_of(document_.keys(closure.node()), is_upvalue))
    found = {nullptr, function_is_gone(*catalog_, evidence.name)};
  found.was = &functions[index.bits()];
  return found;
}

/// A function inside a renamed one has no word of the author's, so its own evidence must still tell.
const FunctionCode* FunctionFinder::match_renamed(const RenamedFunction& rename,
                                                  const FunctionEvidence& evidence,
                                                  const FunctionMatch& unaided) {
  if (rename.is_own) return catalog_->find_named(rename.name);
  const FileCode& file = catalog_->file(file_of_function(rename.name));
  const auto named = file.by_name.find(rename.name);
  if (named == file.by_name.end() || (unaided.code != nullptr && unaided.code->name == rename.name))
    return nullptr;
  const bool is_declared = unaided.was == nullptr || unaided.was->is_declared;
  return (is_declared ? find_function : function_by_fingerprint)(named->second, evidence);
}

std::string FunctionFinder::name_for_rename(const FunctionEvidence& evidence,
                                            const FunctionSigns& was) const {
  const OldFile& file = terms_.outline->program().find(file_of_function(evidence.name))->second;
  const std::string title = title_of(evidence, static_cast<std::size_t>(&was - file.functions.data()));
  return title == evidence.name ? name_with_nth(title, evidence.nth) : title;
}

std::string FunctionFinder::name_for_rename(const FunctionCode& code) const {
  return catalog_->find_named(code.title) == &code ? code.title : code.full_name();
}

void FunctionFinder::offer_rename_for(FunctionMatch& match, const FunctionEvidence& evidence) {
  const LoadTerms& terms = terms_;
  const std::string path(file_of_function(evidence.name));
  if (offer_file_rename(match.problem, terms, *catalog_, path) || path == evidence.name) return;
  if (match.was == nullptr)
    return offer_rename(match.problem, terms, name_with_nth(evidence.name, evidence.nth), path + ":NEW_NAME");
  const auto [unclaimed, is_new] = unclaimed_.try_emplace({path, std::ranges::count(evidence.name, '/')});
  for (const FunctionCode& code : is_new ? catalog_->file(path).functions : std::span<const FunctionCode>()) {
    if (code.index != 0 && !is_taken(code) && std::ranges::count(code.name, '/') == unclaimed->first.second)
      unclaimed->second.push_back(&code);
  }
  offer_rename(match.problem, terms, name_for_rename(evidence, *match.was),
               unclaimed->second.size() == 1 ? name_for_rename(*unclaimed->second[0]) : path + ":NEW_NAME");
}

void FunctionFinder::doubt_moved_effects(FunctionMatch& match, const FunctionEvidence& evidence) {
  const FunctionCode& code = *match.code;
  const auto source = terms_.outline->today.file(code.file);
  if (!source || code.index >= source->outline().size() ||
      source->outline()[code.index].signs.body == match.was->body)
    return;
  if (!moved_effects_.contains(code.file))
    moved_effects_.try_emplace(
        code.file, terms_.outline->vocabulary(file_of_function(evidence.name)).value_or(Vocabulary()).effects,
        source->outline(), source->syntax());
  const std::optional<MovedEffects::Move> move = moved_effects_.at(code.file).find(code.index);
  if (!move) return;
  const std::string cause = fmt::format(
      "the statement at {}:{} has moved {} a callback that was made before the patch, and would {}",
      code.file, move->line, move->is_inward ? "into" : "out of",
      move->is_inward ? "run twice" : "never run");
  // A refusal would last as long as the callback, and whoever made the edit is watching.
  if (terms_.is_reload) return notes.push_back(cause);
  const std::string fix = fmt::format("{}: {}", quote_for_json(name_for_rename(evidence, *match.was)),
                                      quote_for_json(name_for_rename(code)));
  match.for_play = std::make_unique<FunctionMatch>(FunctionMatch{
      nullptr,
      {Code::function_ambiguous, "", code.file, move->line,
       fmt::format("{}; if that does no harm, or a migration makes up for it, put {} under \"renamed\" in {}",
                   cause, fix, terms_.migration_file),
       fix}});
}

const FunctionMatch& FunctionFinder::find(NodeId closure) {
  if (by_node_[closure] != nullptr) return *by_node_[closure];
  if (catalog_ == nullptr)
    fail(Code::other_game, "the save holds a game's functions, so only that game can load it");
  const Datum node = Datum::of_node(closure);
  FunctionEvidence evidence{expect_text(document_, document_.get(node, Tag::fn), "`$fn`"),
                            expect_text(document_, document_.get(node, Tag::code), "`$code`")};
  if (const Datum nth = document_.get(node, Tag::nth); !nth.is_nil())
    evidence.nth = std::max<std::int64_t>(expect_integer(nth, "`$nth`"), 1);
  const RenamedFunction* rename = renamed.contains(closure) ? &renamed.at(closure) : nullptr;
  const KeyView wanted(document_.get(node, Tag::index).bits(), evidence.name, evidence.fingerprint,
                       evidence.nth, comeback_of(document_, closure),
                       rename == nullptr ? std::string_view() : rename->name);
  auto known = matches_.find(wanted);
  const bool is_first = known == matches_.end();
  if (is_first) known = matches_.emplace(Key(wanted), match(node, evidence)).first;
  FunctionMatch& found = known->second;
  by_node_.set(closure, &found);
  if (!is_first) return found;
  if (const FunctionCode* code = rename == nullptr ? nullptr : match_renamed(*rename, evidence, found))
    found.code = code;
  if (found.code == nullptr) {
    offer_rename_for(found, evidence);
  } else if (found.was != nullptr && (rename == nullptr || !rename->is_own)) {
    doubt_moved_effects(found, evidence);
  }
  return found;
}

}  // namespace moonstate::detail
