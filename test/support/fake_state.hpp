#pragma once

#include "capture/state_traits.hpp"
#include "graph/content.hpp"
#include "json/codec.hpp"
#include "support/checks.hpp"
#include "upgrade/baseline/baseline.hpp"
#include "upgrade/identity/name_reader.hpp"
#include "upgrade/identity/name_writer.hpp"
#include "vm/heap.hpp"

// What `name`, `resolve` and the rules take, written as JSON. There is no lua_State behind any of it.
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

/// A state after boot. Its `globals` are saved whole, and each other member is a module. Objects are as old
/// as the order in which their text ends.
struct FakeState : StateTraits {
  explicit FakeState(const std::string& members, const std::vector<FakeFunction>& functions = {})
      : catalog(
            [](const std::string& file) -> ChunkFacts {
              throw moonstate::Error(file + ": there is no such file");
            },
            [](const Prototype*, std::int64_t at) {
              return at == 7 ? std::optional(CallSite{.registers = 1}) : std::nullopt;
            }) {
    code = &catalog;
    has_stamps = true;
    ChunkFacts facts{{FunctionFacts()}};
    for (const FakeFunction& function : functions) {
      facts.functions.push_back({nullptr, function.name, function.fingerprint, function.shape,
                                 function.upvalues, static_cast<int>(facts.functions.size())});
    }
    catalog.add("main.lua", std::move(facts));
    Graph graph = graph_of(members);
    StateCapture captured{.module_spans = ModuleSpans({{1, ~std::uint64_t{0} - 1}})};
    for (NodeId id = 0; id < graph.size(); ++id) {
      captured.origins.objects.push_back({id + 1, Raw::table});
      captured.origins.stamps.push_back(Stamp::first_of_play + id);
    }
    for (const auto [key, value] : graph.fields(graph.root.node())) {
      const std::string name(graph.text(key));
      const bool is_data = name == "globals" || name == "shared";
      if (value.is_node())
        captured.roots[is_data ? "(" + name + ")" : name] = {is_data ? Root::Kind::data : Root::Kind::library,
                                                             value};
    }
    baseline.emplace(std::move(graph), std::move(captured), catalog, false);
    baseline->choose_stamps();
  }

  const Baseline& boot() const { return baseline.value(); }
  /// The node at a root and string keys.
  NodeId at(const std::string& root, std::initializer_list<std::string_view> keys = {}) const {
    Datum value = Datum::of_node(boot().root(root));
    for (const std::string_view key : keys) value = boot().graph().get(value, key);
    return value.node();
  }
  const Namesakes& namesakes(const std::string& name) {
    return catalog.file("main.lua").by_name.at("main.lua:" + name);
  }

  CodeCatalog catalog;
  std::optional<Baseline> baseline;
};

}  // namespace support
