#include <moonstate/snapshot.hpp>
#include <nlohmann/json.hpp>

#include "document/document.hpp"
#include "document/old_loans.hpp"

namespace moonstate {

struct Snapshot::Contents {
  explicit Contents(detail::Document its_document) : document(std::move(its_document)) {}

  const detail::Document document;
  std::mutex mutex;
  std::optional<detail::Graph> view;
};

Snapshot::Snapshot(detail::Document document) : contents_(std::make_shared<Contents>(std::move(document))) {}

const detail::Document& Snapshot::document() const { return contents_->document; }

const detail::Graph& Snapshot::view() const {
  if (!document().has_baselines() && !detail::has_folded_loans(document().graph())) return document().graph();
  const std::lock_guard guard(contents_->mutex);
  return contents_->view ? *contents_->view : contents_->view.emplace(document().view());
}

Snapshot Snapshot::from_bytes(std::string_view bytes, const Limits& limits) {
  return Snapshot(detail::Document::decode(bytes, limits));
}

std::string Snapshot::to_bytes(const Limits& limits) const { return document().encode(false, limits); }
std::string Snapshot::to_text(const Limits& limits) const { return document().encode(true, limits); }
std::string Snapshot::game() const { return document().game(); }
std::int64_t Snapshot::version() const { return document().version(); }
std::int64_t Snapshot::tick() const { return document().tick(); }
nlohmann::json Snapshot::info() const { return document().info(); }

}  // namespace moonstate
