#include "game/host_options.hpp"

#include <set>

#include "common/fail.hpp"
#include "script/bindings/host_functions.hpp"
#include "script/modules/manifest.hpp"

namespace moonstate::detail {
namespace {

void check_functions(const Bindings& bindings, std::string_view owner, const Functions& functions) {
  for (const auto& function : functions) {
    const auto check = [&](const std::vector<Parameter>& parameters, std::string_view role) {
      for (std::size_t i = 0; i < parameters.size(); ++i) {
        if (parameters[i].kind == Parameter::Kind::object && !bindings.types().contains(parameters[i].type))
          fail(
              "{} #{} of the binding '{}{}{}' is of a C++ type that is neither built in nor bound with "
              "`type`",
              role, i + 1, owner, owner.empty() ? "" : ".", function.first);
      }
    };
    for (const Overload& overload : function.second) {
      check(overload.parameters, "argument");
      check(overload.results, "result");
    }
  }
}

void check_bindings(const Bindings& bindings) {
  std::set<std::string_view> names;
  for (const auto& bound : bindings.types()) {
    const TypeBinding& type = bound.second;
    if (!names.insert(type.name).second)
      fail("two C++ types are bound as '{}', and a save could not tell them apart", type.name);
    for (const Functions* functions : {&type.methods, &type.getters, &type.setters})
      check_functions(bindings, type.name, *functions);
  }
  for (const auto& [name, module] : bindings.modules()) check_functions(bindings, name, module.functions);
}

}  // namespace

Options prepare_options(Options options) {
  for (const std::string& library : options.libraries) check_library(library);
  bind_fastlist(options.bindings);
  check_bindings(options.bindings);
  guard_callback(options.print, "print");
  guard_callback(options.save_host, "save_host");
  guard_callback(options.load_host, "load_host");
  return options;
}

}  // namespace moonstate::detail
