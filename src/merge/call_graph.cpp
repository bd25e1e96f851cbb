#include "merge/call_graph.hpp"

#include <span>

#include "syntax/set_ups.hpp"

namespace moonstate::detail {

CallGraph::CallGraph(const std::deque<ParsedFile>& files, const Usage& usage) : usage_(usage) {
  for (const ParsedFile& file : files) {
    const Outline& outline = file.source->outline();
    for (std::size_t index = 1; index < outline.size(); ++index) {
      for (const ParsedFile* scope : {&file, static_cast<const ParsedFile*>(nullptr)})
        by_name_[{scope, own_name(outline[index])}].emplace_back(&file, index);
    }
    const std::vector<std::size_t> returns = find_early_returns(file.syntax);
    for (const FileSyntax::Call& call : file.syntax.calls) {
      const FileSyntax::Place& place = file.syntax.places[call.token];
      calls_[{&file, place.function}].push_back(
          {&call, place.block == 0 && call.token < returns[place.function] &&
                      outline[place.function].steps[call.step].kind != Step::call});
    }
  }
}

std::vector<FunctionKey> CallGraph::targets_of(const ParsedFile& file, const FileSyntax::Call& call,
                                               Calls which) const {
  const std::vector<Token>& tokens = file.syntax.tokens;
  std::size_t first = call.token - 1;
  while (first >= 2 && (tokens[first - 1].is(".") || tokens[first - 1].is(":"))) first -= 2;
  const bool is_on_self = first + 3 == call.token && tokens[first].is("self") && tokens[first + 1].is(":");
  if (which == Calls::sure_on_self && !is_on_self) return {};

  auto named = by_name_.find({&file, call.callee});
  if (which == Calls::possible || (named == by_name_.end() && which == Calls::sure))
    named = by_name_.find({nullptr, call.callee});
  std::vector<FunctionKey> targets = named == by_name_.end() ? std::vector<FunctionKey>() : named->second;
  // `print` is not `utils.print`, and `table.insert` is not `Bag:insert`.
  const std::string_view start = tokens[first].text;
  if (file.syntax.places[first].role == FileSyntax::global && !usage_.variables.contains(start)) {
    std::erase_if(targets, [&](FunctionKey target) {
      const std::string_view name = target.first->source->outline()[target.second].signs.name;
      return name.substr(0, name.find_first_of(".:")) != start;
    });
  }
  return targets;
}

void CallGraph::add_callees(Functions& functions, Calls which, const Functions& barred) const {
  for (std::vector<std::pair<FunctionKey, std::size_t>> queue(functions.begin(), functions.end());
       !queue.empty();) {
    const auto [caller, end] = queue.back();
    queue.pop_back();
    const auto own = calls_.find(caller);
    for (const Call& call : own == calls_.end() ? std::span<const Call>() : own->second) {
      if (which != Calls::possible && (!call.is_always_made || call.syntax->step >= end)) continue;
      const std::vector<FunctionKey> targets = targets_of(*caller.first, *call.syntax, which);
      if (which != Calls::possible && targets.size() != 1) continue;
      for (const FunctionKey& target : targets) {
        if (!barred.contains(target) && functions.emplace(target, to_its_end).second)
          queue.emplace_back(target, to_its_end);
      }
    }
  }
}

}  // namespace moonstate::detail
