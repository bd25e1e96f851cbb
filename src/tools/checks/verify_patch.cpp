#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "tools/checks/old_save.hpp"

namespace moonstate {

using namespace detail;

namespace {

using Outcomes = std::map<std::int64_t, SaveOutcome>;

unsigned count_jobs(const VerifyOptions& options, const std::function<Options(bool)>& make_options) {
  if (options.jobs != 0) return options.jobs;
  const Options own = make_options && !options.driver ? make_options(true) : Options();
  const bool has_hosts_code = !own.bindings.modules().empty() || !own.bindings.types().empty() ||
                              own.on_new_state || own.save_host || own.load_host;
  return has_hosts_code ? 1 : std::max(std::thread::hardware_concurrency(), 1U);
}

/// The latest first, since an earlier save stops where it comes to a later one's state.
Outcomes try_all(OldSaves& saves, const TwoGames& games, const VerifyOptions& options, unsigned jobs) {
  Outcomes outcomes;
  std::vector<Outcomes::iterator> queue;
  for (std::int64_t turn = games.last_turn(); turn >= games.first_turn; --turn) {
    if (games.at(turn).has_old_save) queue.push_back(outcomes.try_emplace(turn).first);
  }
  std::atomic<std::size_t> next = 0;
  const auto work = [&](bool tells) {
    for (std::size_t place = 0; (place = next++) < queue.size();) {
      queue[place]->second = saves.try_save(queue[place]->first);
      if (tells && options.on_progress)
        options.on_progress(options.ticks * static_cast<std::int64_t>(queue.size() + place + 1) /
                            std::ssize(queue) / 2);
    }
  };
  std::vector<std::future<void>> helpers;
  for (unsigned job = 1; job < std::min<std::size_t>(jobs, queue.size()); ++job)
    helpers.push_back(std::async(std::launch::async, work, false));
  work(true);
  for (std::future<void>& helper : helpers) helper.get();
  return outcomes;
}

/// A save that has joined a later one would have shown what that did from then on.
void share_symptoms(Outcomes& outcomes, std::int64_t play_for) {
  for (auto each = outcomes.rbegin(); each != outcomes.rend(); ++each) {
    SaveOutcome& own = each->second;
    if (!own.joined) continue;
    for (const auto& [cause, symptom] : outcomes.at(*own.joined).symptoms) {
      if (!symptom.is_of_load && symptom.seen_at >= own.joined_at &&
          symptom.seen_at <= each->first + play_for)
        own.symptoms.try_emplace(cause, symptom);
    }
  }
}

/// Whether a doubtful difference lasts, whatever the dice say.
class Doubts {
 public:
  Doubts(OldSaves& saves, const TwoGames& games) : saves_(saves), games_(games) {}

  bool is_real(const std::string& cause, std::int64_t turn) {
    // These keep the time linear.
    constexpr std::size_t most_saves = 24;
    constexpr int most_tries = 3;
    if (!lasting_.contains(turn) && (lasting_.size() == most_saves || ++tries_[cause] > most_tries))
      return false;
    const auto [lasting, is_new] = lasting_.try_emplace(turn);
    if (is_new) lasting->second = saves_.find_lasting(turn, 0);
    constexpr std::uint64_t other_lucks = 3;
    for (std::uint64_t luck = 1; is_new && luck <= other_lucks && !lasting->second.empty() &&
                                 !games_.at(games_.last_turn()).have_same_chance;
         ++luck) {
      const std::set<std::string> again = saves_.find_lasting(turn, luck);
      // The two games may have agreed on it only by chance.
      const std::set<std::string> by_chance = saves_.find_lasting(turn, luck, true);
      std::erase_if(lasting->second, [&](const std::string& each) {
        return !again.contains(each) || by_chance.contains(each);
      });
    }
    return lasting->second.contains(cause);
  }

 private:
  OldSaves& saves_;
  const TwoGames& games_;
  std::map<std::int64_t, std::set<std::string>> lasting_;
  std::map<std::string, int> tries_;
};

}  // namespace

PatchReport verify_patch(const Source& old, const Source& patched, const VerifyOptions& options,
                         const std::function<Options(bool)>& make_options) {
  const TwoGames games(old, patched, options, make_options);
  OldSaves saves(patched, options, make_options, games);
  Outcomes outcomes = try_all(saves, games, options, count_jobs(options, make_options));
  share_symptoms(outcomes, options.play_for);

  PatchReport report{std::ssize(outcomes), {}};
  Doubts doubts(saves, games);
  std::set<std::string> listed;
  for (const auto& [turn, outcome] : outcomes) {
    for (const auto& [cause, symptom] : outcome.symptoms) {
      if (listed.contains(cause) || (symptom.is_doubtful && !doubts.is_real(cause, turn))) continue;
      listed.insert(cause);
      (symptom.problem.code == Code::not_arrived ? report.notes : report.findings)
          .push_back({turn, symptom.problem, symptom.seen_at});
    }
  }
  for (const auto& entry : games.errors) {
    report.notes.push_back(entry.second);
    report.notes.back().problem.message.insert(0, "the patched game fails with no load: ");
  }
  return report;
}

}  // namespace moonstate
