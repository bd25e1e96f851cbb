#pragma once

#include <moonstate/error.hpp>

#include "capture/code_catalog.hpp"
#include "capture/state_traits.hpp"
#include "json/codec.hpp"

// What `resolve` and the rules take, written as JSON. There is no lua_State behind any of it.
namespace support {

using namespace moonstate::detail;

/// The members of a document, less its braces and its `format`.
inline Graph graph_of(const std::string& members) { return decode(R"({"format": 1, )" + members + "}", {}); }

/// A function of main.lua.
struct FakeFunction {
  std::string name;
  std::uint64_t fingerprint = 0;
  std::uint64_t shape = 0;
  std::vector<UpvalueFacts> upvalues;
};

/// A state that has these functions, each of which can wait at the instruction 7.
struct FakeState : StateTraits {
  explicit FakeState(const std::vector<FakeFunction>& functions = {})
      : catalog(
            [](const std::string& file) -> ChunkFacts {
              throw moonstate::Error(file + ": there is no such file");
            },
            [](const Prototype*, std::int64_t at) {
              return at == 7 ? std::optional(CallSite{.registers = 1}) : std::nullopt;
            }) {
    code = &catalog;
    ChunkFacts facts{{FunctionFacts()}};
    for (const FakeFunction& function : functions) {
      facts.functions.push_back({nullptr, function.name, function.fingerprint, function.shape,
                                 function.upvalues, static_cast<int>(facts.functions.size())});
    }
    catalog.add("main.lua", std::move(facts));
  }

  const Namesakes& namesakes(const std::string& name) {
    return catalog.file("main.lua").by_name.at("main.lua:" + name);
  }

  CodeCatalog catalog;
};

}  // namespace support
