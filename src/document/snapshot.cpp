#include <moonstate/snapshot.hpp>
#include <nlohmann/json.hpp>

#include <mutex>
#include "json/codec.hpp"

#include "document/old_loans.hpp"
#include "graph/expect.hpp"
#include "json/host_json.hpp"

namespace moonstate {
namespace {

std::int64_t header_integer(const detail::Graph& graph, std::string_view key) {
  const detail::Datum value = graph.get(graph.root, key);
  return value.is_nil() ? 0 : detail::expect_integer(value, fmt::format("`{}`", key));
}

}  // namespace

struct Snapshot::Unfolded {
  std::mutex mutex;
  std::optional<detail::Graph> graph;
};

Snapshot::Snapshot(std::shared_ptr<const detail::Graph> graph)
    : graph_(std::move(graph)),
      unfolded_(detail::has_folded_loans(*graph_) ? std::make_shared<Unfolded>() : nullptr) {}

const detail::Graph& Snapshot::graph() const {
  if (!unfolded_) return *graph_;
  const std::lock_guard guard(unfolded_->mutex);
  if (unfolded_->graph) return *unfolded_->graph;
  detail::Graph copy = *graph_;
  detail::unfold_loans(copy);
  return unfolded_->graph.emplace(std::move(copy));
}

Snapshot Snapshot::from_bytes(std::string_view bytes, const Limits& limits) {
  return Snapshot(std::make_shared<const detail::Graph>(detail::decode(bytes, limits)));
}

std::string Snapshot::to_bytes(const Limits& limits) const { return detail::encode(*graph_, false, limits); }

std::string Snapshot::to_text(const Limits& limits) const { return detail::encode(*graph_, true, limits); }

std::string Snapshot::game() const {
  const detail::Datum name = graph_->get(graph_->root, "game");
  return name.is_nil() ? "" : std::string(detail::expect_text(*graph_, name, "`game`"));
}

std::int64_t Snapshot::version() const { return header_integer(*graph_, "version"); }

std::int64_t Snapshot::tick() const { return header_integer(*graph_, "tick"); }

nlohmann::json Snapshot::info() const { return detail::to_json(*graph_, graph_->get(graph_->root, "info")); }

}  // namespace moonstate
