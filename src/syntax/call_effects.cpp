#include "syntax/call_effects.hpp"

namespace moonstate::detail {

void add_declared_functions(const Outline& outline, DeclaredFunctions& declared) {
  for (const FunctionOutline& function : outline) {
    if (!function.signs.is_declared) continue;
    const auto [entry, is_first] = declared.emplace(own_name(function), &function);
    if (!is_first) entry->second = nullptr;
  }
}

CallEffects find_call_effects(const FileSyntax& syntax, const Outline& outline,
                              const DeclaredFunctions& of_program) {
  DeclaredFunctions of_file;
  add_declared_functions(outline, of_file);
  std::map<Sign, const FunctionOutline*> callees;
  for (const FileSyntax::Call& call : syntax.calls) {
    const DeclaredFunctions& declared = of_file.contains(call.callee) ? of_file : of_program;
    if (const auto callee = declared.find(call.callee); callee != declared.end() && callee->second != nullptr)
      callees[outline[syntax.places[call.token].function].steps[call.step].head] = callee->second;
  }

  CallEffects own;
  for (const auto& [head, function] : callees) {
    for (const Step& step : function->steps) {
      if (step.kind == Step::statement) own[head].insert(step.head);
    }
  }
  CallEffects all = own;
  for (const auto& [head, function] : callees) {
    for (const Step& step : function->steps) {
      if (const auto inner = own.find(step.head); step.is_call() && inner != own.end())
        all[head].insert(inner->second.begin(), inner->second.end());
    }
  }
  return all;
}

}  // namespace moonstate::detail
