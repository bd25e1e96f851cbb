#include "persist/resolve/functions.hpp"

#include "persist/identity/rules.hpp"
#include "snapshot/expect.hpp"

namespace moonstate::detail {
namespace {

FunctionMatch match_function(CodeCatalog& catalog, const FunctionEvidence& evidence) {
  const std::string path(file_of_function(evidence.name));
  const FileCode& file = catalog.file(path);
  const auto named = file.by_name.find(evidence.name);
  if (named == file.by_name.end()) {
    const std::string cause = file.failure.empty() ? "" : " (" + file.failure + ")";
    return {nullptr,
            {Code::function_gone, "", path, 0, describe_function(evidence.name) + " is gone" + cause,
             "keep a function of that name in that file"}};
  }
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

}  // namespace

const FunctionMatch& FunctionFinder::find(NodeId closure) {
  if (work_.traits.code == nullptr || work_.baseline == nullptr)
    fail(Code::other_game, "the save holds a game's functions, so only that game can load it");
  const Graph& document = work_.document;
  const Datum node = Datum::of_node(closure);
  FunctionEvidence evidence{expect_text(document, document.get(node, Tag::fn), "`$fn`"),
                            expect_text(document, document.get(node, Tag::code), "`$code`")};
  if (const Datum nth = document.get(node, Tag::nth); !nth.is_nil()) {
    evidence.nth = std::max<std::int64_t>(expect_integer(nth, "`$nth`"), 1);
    const NodeId boot = work_.find_boot(closure, Raw::lua_function).node;
    if (boot != no_node) evidence.at_same_path = work_.baseline->origins().code_of(boot);
  }
  const auto [entry, is_new] =
      matches_.try_emplace({evidence.name, evidence.fingerprint, evidence.nth, evidence.at_same_path});
  if (is_new) entry->second = match_function(*work_.traits.code, evidence);
  return entry->second;
}

}  // namespace moonstate::detail
