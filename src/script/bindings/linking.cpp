#include "script/bindings/linking.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/fail.hpp"

namespace moonstate::detail {
namespace {

TypeBinding type_of_pointers(std::type_index target, const TypeBinding& type) {
  const auto reference = [](const void* object) -> const Reference& {
    return *static_cast<const Reference*>(object);
  };
  TypeBinding pointers{type.name + "*"};
  pointers.copy = [=](const void* from) { return std::make_shared<Reference>(reference(from)); };
  pointers.replace = [=](void* to, void* from) { *static_cast<Reference*>(to) = reference(from); };
  pointers.identity = [=, name = pointers.name](const void* object) {
    return fmt::format("{} {} {}", name, reference(object).address, reference(object).id.dump());
  };
  pointers.bases.push_back({target, [=, name = type.name, find = type.find](void* object) {
                              void* found = find ? find(reference(object).id) : reference(object).address;
                              if (found == nullptr)
                                fail("the {} {} is gone", name, reference(object).id.dump());
                              return found;
                            }});
  if (!type.find) return pointers;
  pointers.save = [=](const void* object) { return reference(object).id; };
  pointers.load = [](const nlohmann::json& id) {
    return std::make_shared<Reference>(Reference{nullptr, id});
  };
  return pointers;
}

// NOLINTBEGIN(misc-no-recursion): C++ types nest only so far.
void inherit(Types& types, TypeBinding& type) {
  for (const TypeBinding::Base& base : type.bases) {
    const auto bound = types.find(base.type);
    if (bound == types.end()) fail("a base class of '{}' is not bound with `type`", type.name);
    inherit(types, bound->second);
    for (const auto functions : {&TypeBinding::methods, &TypeBinding::getters, &TypeBinding::setters})
      (type.*functions).insert((bound->second.*functions).begin(), (bound->second.*functions).end());
  }
}

/// Returns whether its type is known.
bool link_parameter(Types& types, Parameter& parameter, bool is_result) {
  using enum Parameter::Kind;
  const auto own = types.find(parameter.type);
  if (parameter.kind == pointer && own != types.end() && !own->second.identity) parameter.kind = object;
  if (parameter.kind == object) {
    parameter.bound = own == types.end() ? nullptr : &*own;
    return own != types.end();
  }
  if (!std::ranges::all_of(parameter.inner,
                           [&](Parameter& inner) { return link_parameter(types, inner, is_result); }))
    return false;
  if (parameter.kind != pointer) return true;
  if (parameter.inner.empty()) return false;
  if (!is_result) return true;
  // Scripts could change what a pointer to const points to.
  const TypeBinding& target = parameter.inner[0].bound->second;
  if (parameter.type != target.pointer_type) return false;
  parameter.bound =
      &*types.try_emplace(parameter.type, type_of_pointers(parameter.inner[0].type, target)).first;
  return true;
}
// NOLINTEND(misc-no-recursion)

void link_functions(Types& types, std::string_view owner, Functions& functions) {
  for (auto& function : functions) {
    const auto link = [&](std::vector<Parameter>& parameters, bool are_results) {
      for (std::size_t i = 0; i < parameters.size(); ++i) {
        if (!link_parameter(types, parameters[i], are_results))
          fail(
              "{} #{} of the binding '{}{}{}' is of a C++ type that is neither built in nor bound with "
              "`type`",
              are_results ? "result" : "argument", i + 1, owner, owner.empty() ? "" : ".", function.first);
      }
    };
    for (Overload& overload : function.second) {
      link(overload.parameters, false);
      link(overload.results, true);
    }
  }
}

}  // namespace

void link_bindings(Bindings& bindings) {
  Types& types = bindings.types();
  for (auto& [name, module] : bindings.modules()) link_functions(types, name, module.functions);
  for (auto& [id, type] : types) {
    if (type.find) types.try_emplace(type.pointer_type, type_of_pointers(id, type));
    for (Functions* functions : {&type.methods, &type.getters, &type.setters})
      link_functions(types, type.name, *functions);
  }
  std::set<std::string_view> names;
  for (auto& bound : types) {
    if (!names.insert(bound.second.name).second)
      fail("two C++ types are bound as '{}', and a save could not tell them apart", bound.second.name);
    inherit(types, bound.second);
  }
}

// NOLINTBEGIN(misc-no-recursion): as above.
void* cast_object(const Bindings& bindings, const BoundType& from, void* object, std::type_index to) {
  if (from.first == to) return object;
  for (const TypeBinding::Base& base : from.second.bases) {
    if (void* cast = cast_object(bindings, *bindings.types().find(base.type), base.cast(object), to))
      return cast;
  }
  return nullptr;
}

std::string type_name(const Bindings& bindings, const Parameter& parameter) {
  using enum Parameter::Kind;
  if (parameter.kind == list) return type_name(bindings, parameter.inner[0]) + "[]";
  if (parameter.kind == map) return "table<string, " + type_name(bindings, parameter.inner[0]) + ">";
  const auto bound = bindings.types().find(parameter.type);
  if (bound != bindings.types().end() && !bound->second.identity) return bound->second.name;
  if (parameter.kind == pointer && !parameter.inner.empty()) return type_name(bindings, parameter.inner[0]);
  constexpr std::array names = {"boolean", "integer",  "number", "string",  "table",
                                "any",     "userdata", "any",    "userdata"};
  return parameter.type == typeid(nlohmann::json) ? "any"
                                                  : names.at(static_cast<std::size_t>(parameter.kind));
}
// NOLINTEND(misc-no-recursion)

}  // namespace moonstate::detail
