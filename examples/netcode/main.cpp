// Two peers play one duel. Each gets the other's input late, rolls back, and compares checksums.
//
// usage: moonstate_netcode GAME [--cheat]
#include <iostream>
#include <moonstate/moonstate.hpp>

namespace {

constexpr std::int64_t lag = 3;

class Peer {
 public:
  explicit Peer(const moonstate::Source& source) : game_(source) {
    checkpoints_.emplace(0, game_.checkpoint());
  }

  /// A player struck at that tick, which may be in the past.
  void hear(std::int64_t tick, int player) {
    strikes_[tick].insert(player);
    const std::int64_t now = game_.current_tick();
    if (tick > now) return;
    game_.rollback(checkpoints_.at(tick - 1));
    game_.resimulate([&] {
      while (game_.current_tick() < now) advance();
    });
  }

  void advance() {
    for (const int player : strikes_[game_.current_tick() + 1]) game_.post("strike", {player});
    game_.tick();
    const std::int64_t now = game_.current_tick();
    if (now == cheats_at) game_.top().execute("fighters[2].hp = fighters[2].hp + 50");
    checkpoints_.insert_or_assign(now, game_.checkpoint());
    checksums_[now] = game_.checksum();
    checkpoints_.erase(now - lag - 2);
    checksums_.erase(now - lag - 2);
  }

  std::uint64_t checksum_at(std::int64_t tick) const { return checksums_.at(tick); }
  moonstate::Snapshot snapshot_at(std::int64_t tick) { return game_.snapshot(checkpoints_.at(tick)); }

  std::int64_t cheats_at = 0;

 private:
  moonstate::Game game_;
  std::map<std::int64_t, std::set<int>> strikes_;
  std::map<std::int64_t, moonstate::Checkpoint> checkpoints_;
  std::map<std::int64_t, std::uint64_t> checksums_;
};

bool strikes(int player, std::int64_t tick) { return tick > 0 && tick % (3 + player) == 0; }

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::runtime_error("usage: moonstate_netcode GAME [--cheat]");
  Peer left(moonstate::Source::folder(argv[1]));
  Peer right(moonstate::Source::folder(argv[1]));
  if (argc > 2) right.cheats_at = 17;
  constexpr std::int64_t ticks = 40;
  for (std::int64_t tick = 1; tick <= ticks; ++tick) {
    const std::int64_t settled = tick - lag;
    for (const auto& [peer, player] : {std::pair(&left, 1), {&right, 2}}) {
      if (strikes(player, tick)) peer->hear(tick, player);
      if (strikes(3 - player, settled)) peer->hear(settled, 3 - player);
      peer->advance();
    }
    // Both now have all the input up to that tick.
    if (settled < 1 || left.checksum_at(settled) == right.checksum_at(settled)) continue;
    const moonstate::Snapshot ours = left.snapshot_at(settled);
    const moonstate::Snapshot theirs = right.snapshot_at(settled);
    const auto changes = moonstate::diff(ours, theirs);
    std::cout << "desync at tick " << settled << '\n'
              << (changes.empty() ? moonstate::order_note(ours, theirs) + '\n' : moonstate::render(changes));
    return 1;
  }
  std::cout << "in sync for " << ticks - lag << " ticks\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
