#include <algorithm>
#include <moonstate/history.hpp>
#include <utility>

#include "base/fail.hpp"
#include "base/thinning.hpp"
#include "game/calls.hpp"
#include "game/rollback/checkpoint.hpp"

namespace moonstate {

using namespace detail;

struct History::Past {
  struct Entry {
    std::optional<Checkpoint> checkpoint;
    /// What led here from the entry before.
    Journal journal;
    /// No replay can lead here, so its checkpoint stays.
    bool is_pinned = false;
  };

  using Entries = std::map<std::int64_t, Entry>;

  bool thin() {
    const auto best = least_needed(kept, [&](std::int64_t each) { return entries[each].is_pinned; });
    if (!best) return false;
    entries[*best].checkpoint.reset();
    kept.erase(*best);
    return true;
  }

  bool forget_oldest() {
    if (kept.size() < 2) return false;
    kept.erase(kept.begin());
    erase(entries.begin(), entries.find(*kept.begin()));
    return true;
  }

  void erase(Entries::iterator first, Entries::iterator last) {
    for (; first != last; first = entries.erase(first)) journal_bytes -= first->second.journal.bytes;
  }

  /// It can then change one without a call.
  bool host_holds_objects() const {
    return std::ranges::any_of(runner->stack, [](const auto& state) {
      return std::ranges::any_of(state->runtime->objects.slots.entries, &HostObjects::Entry::is_held_by_host);
    });
  }

  void expect_current() const {
    if (Runner::hold(runner)->journal != &journal) fail("a newer History has taken over the game");
  }

  /// The calls of a tick take about this much.
  std::size_t memory() const { return *runner->checkpoint_bytes + journal_bytes + entries.size() * 512; }

  /// Whether the journal tells all that has happened since it was last empty.
  bool is_repeatable() const { return unrepeatable == runner->unrepeatable && !was_held; }

  void mark_present() {
    journal = {};
    tick = runner->tick;
    unrepeatable = runner->unrepeatable;
    was_held = host_holds_objects();
  }

  std::shared_ptr<Runner> runner;
  std::size_t budget;
  Entries entries;
  /// The ticks that have a checkpoint.
  std::set<std::int64_t> kept;
  Journal journal;
  std::size_t journal_bytes = 0;
  /// As they were when the journal was last empty.
  std::int64_t tick = 0;
  std::uint64_t unrepeatable = 0;
  bool was_held = false;
};

History::History(Game& game, std::size_t budget_bytes)
    : past_(std::make_unique<Past>(Past{game.runner(), budget_bytes, {}, {}, {}})) {
  Journal* const older = std::exchange(past_->runner->journal, &past_->journal);
  try {
    record();
  } catch (...) {
    past_->runner->journal = older;
    throw;
  }
}

History::~History() {
  if (past_->runner->journal == &past_->journal) past_->runner->journal = nullptr;
}

void History::record() {
  Past& past = *past_;
  past.expect_current();
  Checkpoint checkpoint = take_checkpoint(*past.runner);
  note_surroundings(*past.runner);
  const std::int64_t tick = checkpoint.tick();
  const bool follows = tick > past.tick && past.is_repeatable() && !past.host_holds_objects();
  // The ticks after the one that play went on from are of another future.
  const std::int64_t first_gone = std::min(tick, past.tick + 1);
  past.erase(past.entries.lower_bound(first_gone), past.entries.end());
  past.kept.erase(past.kept.lower_bound(first_gone), past.kept.end());
  if (!follows) past.journal = {};
  past.journal_bytes += past.journal.bytes;
  past.entries[tick] = {std::move(checkpoint), std::move(past.journal), !follows};
  past.kept.insert(tick);
  past.mark_present();
  while (past.memory() > past.budget && (past.thin() || past.forget_oldest())) {
  }
}

void History::seek(std::int64_t tick) {
  Past& past = *past_;
  past.expect_current();
  Runner& runner = *past.runner;
  runner.expect_rest("seek");
  if (!past.entries.contains(tick))
    fail("tick {} is not in the history, which goes from {} to {}", tick, first_tick(), last_tick());
  const std::int64_t start = *std::prev(past.kept.upper_bound(tick));
  // Stepping forward through a gap replays each tick once.
  const bool is_on_the_way =
      past.journal.calls.empty() && past.is_repeatable() && past.tick > start && past.tick < tick;
  if (!is_on_the_way) roll_back(runner, past.entries[start].checkpoint.value());
  // Calls that are made again are on no tape.
  if (tick != start) runner.progress.mark = 0;
  runner.journal = nullptr;
  const Runner::Repeating repeating(runner, Runner::Repeat::replay);
  const std::shared_ptr<void> undo(nullptr, [&](void*) { runner.journal = &past.journal; });
  for (auto entry = past.entries.upper_bound(is_on_the_way ? past.tick : start);
       entry != past.entries.upper_bound(tick); ++entry) {
    for (const auto& call : entry->second.journal.calls) {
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
