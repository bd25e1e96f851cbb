#include <moonstate/history.hpp>

#include "common/fail.hpp"
#include "rollback/checkpoint.hpp"

namespace moonstate {

using namespace detail;

struct History::Past {
  struct Entry {
    std::optional<Checkpoint> checkpoint;
    /// What led here from the entry before.
    std::vector<std::function<void()>> calls;
    /// No replay can lead here, so its checkpoint stays.
    bool is_pinned = false;
  };

  /// Drops the checkpoint that leaves the smallest gap for its age.
  bool thin() {
    const std::int64_t now = entries.rbegin()->first;
    std::vector<std::int64_t> ticks(kept.begin(), kept.end());
    std::optional<std::int64_t> best;
    double least = 0;
    for (std::size_t i = 1; i + 1 < ticks.size(); ++i) {
      const double gap =
          static_cast<double>(ticks[i + 1] - ticks[i - 1]) / static_cast<double>(now - ticks[i] + 1);
      if ((best && gap >= least) || entries[ticks[i]].is_pinned) continue;
      best = ticks[i];
      least = gap;
    }
    if (!best) return false;
    entries[*best].checkpoint.reset();
    kept.erase(*best);
    return true;
  }

  bool forget_oldest() {
    if (kept.size() < 2) return false;
    kept.erase(kept.begin());
    entries.erase(entries.begin(), entries.find(*kept.begin()));
    return true;
  }

  /// The calls of a tick take about this much.
  std::size_t memory() const { return *engine->checkpoint_bytes + entries.size() * 512; }

  void mark_present() {
    journal.clear();
    tick = engine->tick;
    unrepeatable = engine->unrepeatable;
  }

  std::shared_ptr<Engine> engine;
  std::size_t budget;
  std::map<std::int64_t, Entry> entries;
  /// The ticks that have a checkpoint.
  std::set<std::int64_t> kept;
  std::vector<std::function<void()>> journal;
  /// As they were when the journal was last empty.
  std::int64_t tick = 0;
  std::uint64_t unrepeatable = 0;
};

History::History(Game& game, std::size_t budget_bytes)
    : past_(std::make_unique<Past>(Past{game.engine().shared_from_this(), budget_bytes, {}, {}, {}})) {
  if (past_->engine->journal != nullptr) fail("the game has a History already");
  record();
  past_->engine->journal = &past_->journal;
}

History::~History() { past_->engine->journal = nullptr; }

void History::record() {
  Past& past = *past_;
  Checkpoint checkpoint = take_checkpoint(*past.engine);
  const std::int64_t tick = checkpoint.tick();
  const bool follows = tick > past.tick && past.unrepeatable == past.engine->unrepeatable;
  // The ticks after the one that play went on from are of another future.
  const std::int64_t first_gone = std::min(tick, past.tick + 1);
  past.entries.erase(past.entries.lower_bound(first_gone), past.entries.end());
  past.kept.erase(past.kept.lower_bound(first_gone), past.kept.end());
  past.entries[tick] = {std::move(checkpoint), std::move(past.journal), !follows};
  past.kept.insert(tick);
  past.mark_present();
  while (past.memory() > past.budget && (past.thin() || past.forget_oldest())) {
  }
}

void History::seek(std::int64_t tick) {
  Past& past = *past_;
  Engine& engine = *past.engine;
  if (!past.entries.contains(tick))
    fail("tick {} is not in the history, which goes from {} to {}", tick, first_tick(), last_tick());
  const std::int64_t start = *std::prev(past.kept.upper_bound(tick));
  // Stepping forward through a gap replays each tick once.
  const bool is_on_the_way = past.journal.empty() && past.unrepeatable == engine.unrepeatable &&
                             past.tick > start && past.tick <= tick;
  if (!is_on_the_way) roll_back(engine, past.entries[start].checkpoint.value());
  engine.journal = nullptr;
  engine.repeat = Engine::Repeat::replay;
  const std::shared_ptr<void> undo(nullptr, [&](void*) {
    engine.repeat = Engine::Repeat::no;
    engine.journal = &past.journal;
  });
  for (auto entry = past.entries.upper_bound(is_on_the_way ? past.tick : start);
       entry != past.entries.upper_bound(tick); ++entry) {
    for (const auto& call : entry->second.calls) {
      try {
        call();
      } catch (
          const Error&) {  // NOLINT(*-empty-catch): it failed the first time too, and the host heard then.
      }
    }
  }
  past.mark_present();
}

std::int64_t History::first_tick() const { return past_->entries.begin()->first; }
std::int64_t History::last_tick() const { return past_->entries.rbegin()->first; }
std::size_t History::memory() const { return past_->memory(); }

}  // namespace moonstate
