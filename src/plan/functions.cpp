#include "plan/functions.hpp"

#include <fmt/ranges.h>

#include "graph/expect.hpp"
#include "plan/rename_offers.hpp"
#include "plan/stand_ins.hpp"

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
       fix}};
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

FunctionMatching& FunctionFinder::matching() {
  if (matching_) return *matching_;
  std::set<std::string> running;
  for (const auto& entry : work_.traits.code->files()) running.insert(entry.first);
  const SavedOutline& outline = *work_.policy.terms.outline;
  return matching_.emplace(outline.program(), outline.today, std::move(running));
}

/// Null if Lua cannot compile its file.
const FunctionCode* FunctionFinder::code_at(const FunctionAt& function) {
  const std::vector<FunctionCode>& all = work_.traits.code->file(function.file).functions;
  return all.size() == work_.policy.terms.outline->today.file(function.file)->outline().size()
             ? &all[function.index]
             : nullptr;
}

/// Where the source leaves several candidates or none, the compiled code and boot's own objects may still
/// tell.
const FunctionCode* FunctionFinder::break_tie(const FunctionEvidence& evidence,
                                              const std::vector<FunctionAt>& candidates) {
  const FileCode& file = work_.traits.code->file(file_of_function(evidence.name));
  const auto named = file.by_name.find(evidence.name);
  if (named == file.by_name.end()) return nullptr;
  for (FunctionRule* rule : {function_by_shape, function_by_boot_path}) {
    const FunctionCode* code = rule(named->second, evidence);
    if (code != nullptr && std::ranges::count(candidates, FunctionAt{code->file, code->index}) != 0)
      return code;
  }
  const FunctionCode* there = evidence.at_same_path;
  return evidence.has_keyed_path && there != nullptr && there->name == evidence.name && !is_taken(*there)
             ? there
             : nullptr;
}

FunctionMatch FunctionFinder::match_in_outline(const FunctionEvidence& evidence, std::size_t index) {
  constexpr std::size_t most_listed = 8;
  const std::string path(file_of_function(evidence.name));
  const FunctionMatching::Result result = matching().find(path, index);
  const auto place_of = [&](const FunctionAt& function) {
    return fmt::format("{}:{}", function.file,
                       work_.policy.terms.outline->today.file(function.file)->outline()[function.index].line);
  };
  if (result.old_body) {
    work_.plan.report.noted.push_back(
        fmt::format("{} follows its name to a new body; its old body is now at {}",
                    describe_function(evidence.name), place_of(*result.old_body)));
  }
  if (const FunctionCode* code =
          result.found ? code_at(*result.found) : break_tie(evidence, result.candidates))
    return {code};
  if (result.candidates.empty()) return {nullptr, function_is_gone(*work_.traits.code, evidence.name)};
  std::vector<std::string> places;
  for (const FunctionAt& candidate : result.candidates) {
    if (places.size() <= most_listed)
      places.push_back(places.size() == most_listed ? "..." : place_of(candidate));
  }
  const std::string fix = "give each a name of its own";
  const FunctionCode* first = code_at(result.candidates[0]);
  return {nullptr,
          {Code::function_ambiguous, "", result.candidates[0].file, first == nullptr ? 0 : first->facts.line,
           fmt::format("{} has changed, and {} ({}); {}", describe_function(evidence.name),
                       places.size() == 1 ? "only may be the function that is now in its place"
                                          : fmt::format("fits {} functions", result.candidates.size()),
                       fmt::join(places, ", "), fix),
           fix}};
}

FunctionMatch FunctionFinder::match(Datum closure, const FunctionEvidence& evidence) {
  if (const std::string_view comeback = comeback_of(work_.document, closure.node()); !comeback.empty())
    return match_stand_in(*work_.traits.code, evidence, comeback);
  const SavedOutline* outline = work_.policy.terms.outline;
  const std::string_view file = file_of_function(evidence.name);
  const auto index =
      outline != nullptr && outline->has_changed(file) ? outline->index_of(closure) : std::nullopt;
  if (!index) return match_among_namesakes(*work_.traits.code, evidence);
  FunctionMatch found = match_in_outline(evidence, *index);
  found.was = &outline->program().find(file)->second.functions[*index];
  return found;
}

/// A function inside a renamed one has no word of the author's, so its own evidence must still tell.
const FunctionCode* FunctionFinder::match_renamed(const RenamedFunction& renamed,
                                                  const FunctionEvidence& evidence,
                                                  const FunctionMatch& unaided) {
  if (renamed.is_own) return work_.traits.code->find_named(renamed.name);
  const FileCode& file = work_.traits.code->file(file_of_function(renamed.name));
  const auto named = file.by_name.find(renamed.name);
  if (named == file.by_name.end() || (unaided.code != nullptr && unaided.code->name == renamed.name))
    return nullptr;
  const bool is_declared = unaided.was == nullptr || unaided.was->is_declared;
  return (is_declared ? find_function : function_by_fingerprint)(named->second, evidence);
}

void FunctionFinder::offer_rename_for(FunctionMatch& match, const FunctionEvidence& evidence) {
  const LoadTerms& terms = work_.policy.terms;
  const std::string path(file_of_function(evidence.name));
  if (offer_file_rename(match.problem, terms, *work_.traits.code, path) || path == evidence.name) return;
  std::vector<const FunctionCode*> unclaimed;
  for (const FunctionCode& code : work_.traits.code->file(path).functions) {
    if (match.was != nullptr && code.index != 0 && !is_taken(code) &&
        std::ranges::count(code.name, '/') == std::ranges::count(evidence.name, '/'))
      unclaimed.push_back(&code);
  }
  offer_rename(
      match.problem, terms,
      evidence.nth == 0 ? std::string(evidence.name) : fmt::format("{}#{}", evidence.name, evidence.nth),
      unclaimed.size() == 1 ? unclaimed[0]->full_name() : path + ":NEW_NAME");
}

const FunctionCode* FunctionFinder::find_sample(Datum sample) {
  const SavedOutline* outline = work_.policy.terms.outline;
  const auto index = outline != nullptr ? outline->index_of(sample) : std::nullopt;
  if (!index) return nullptr;
  const std::string file(file_of_function(work_.document.text(work_.document.get(sample, Tag::fn))));
  const std::optional<FunctionAt> found = matching().find(file, *index).found;
  return found ? code_at(*found) : nullptr;
}

const FunctionMatch& FunctionFinder::find(NodeId closure) {
  if (work_.traits.code == nullptr || work_.baseline == nullptr)
    fail(Code::other_game, "the save holds a game's functions, so only that game can load it");
  const Graph& document = work_.document;
  const Datum node = Datum::of_node(closure);
  FunctionEvidence evidence{expect_text(document, document.get(node, Tag::fn), "`$fn`"),
                            expect_text(document, document.get(node, Tag::code), "`$code`")};
  if (const Datum nth = document.get(node, Tag::nth); !nth.is_nil())
    evidence.nth = std::max<std::int64_t>(expect_integer(nth, "`$nth`"), 1);
  if (const NodeId boot = work_.find_boot(closure, Raw::lua_function).node; boot != no_node) {
    evidence.at_same_path = work_.baseline->origins().code_of(boot);
    const Datum name = document.get(node, Tag::boot);
    evidence.has_keyed_path =
        !name.is_node() ||
        std::ranges::all_of(document.items(name.node()), [](Datum step) { return step.is(Kind::string); });
  }
  const RenameNotes* notes = work_.policy.terms.renamed;
  const RenamedFunction* renamed =
      notes != nullptr && notes->functions.contains(closure) ? &notes->functions.at(closure) : nullptr;
  const auto [entry, is_new] = matches_.try_emplace(
      {evidence.name, evidence.fingerprint, evidence.nth, evidence.at_same_path, evidence.has_keyed_path,
       comeback_of(document, closure), renamed == nullptr ? std::string_view() : renamed->name});
  FunctionMatch& found = entry->second;
  if (!is_new) return found;
  found = match(node, evidence);
  if (const FunctionCode* code = renamed == nullptr ? nullptr : match_renamed(*renamed, evidence, found))
    found.code = code;
  if (found.code == nullptr) offer_rename_for(found, evidence);
  return found;
}

}  // namespace moonstate::detail
