#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <moonstate/files.hpp>
#include <moonstate/recording.hpp>
#include <set>
#include <utility>

#include "base/hash.hpp"
#include "tools/player.hpp"
#include "tools/recording/line.hpp"
#include "tools/recording/playback.hpp"
#include "tools/recording/session_file.hpp"

namespace moonstate {

using namespace detail;

class Recorder::Reel final : public Tape {
 public:
  Reel(std::unique_ptr<Player> its_player, RecorderOptions options)
      : player(std::move(its_player)), options_(std::move(options)), world_(player->world()) {
    if (!options_.file.empty() && options_.keep_ticks <= 0) file_.emplace(options_.file);
    if (player->has_started()) {
      open(world_.tick);
      resume_here("began to record");
    }
    world_.tape = this;
  }
  Reel(const Reel&) = delete;
  Reel& operator=(const Reel&) = delete;
  ~Reel() override {
    if (world_.tape != this) return;
    try {
      if (file_ && catch_up()) add_checksum();
      flush();
    } catch (const std::exception&) {  // NOLINT(*-empty-catch): the file replays as far as it goes.
    }
    world_.tape = nullptr;
  }

  nlohmann::json ask(std::string_view question, const Live& live) override {
    const Recording::Answer answer = answer_of(live);
    if (!answer.failure.empty()) add({turn(), "read_failed", std::string(question), answer.failure});
    if (!answer.value.is_null()) add({turn(), "read", std::string(question), answer.value});
    return outcome_of(answer);
  }
  void hear_print(std::string_view line) override { add({turn(), "print", std::string(line)}); }
  void hear_error(const ScriptError& error) override {
    add({turn(), "error", error.what()});
    constexpr std::size_t most_reports = 10;
    owes_report_ =
        owes_report_ || (reported_.size() < most_reports && reported_.emplace(error.what()).second);
  }

  void begin_call(const HostCall& call) override {
    const bool is_first = !header_.session;
    if (is_first) open(call.save != nullptr ? call.save->tick() : 0);
    if (is_first && call.save == nullptr) header_.seed = world_.seed.value_or(world_.options().seed);
    if (!is_first) catch_up();
    call.kind == HostCall::Kind::tick ? note_tick(call) : note(call);
    flush();
  }

  void end_call() noexcept override {
    last_turn_ = turn();
    try {
      if (has_host_data()) host_data_ = world_.options().save_host();
      flush();
      if (std::exchange(owes_report_, false) && !file_ && !options_.file.empty())
        write_file(options_.file, to_recording().to_text());
    } catch (const std::exception&) {  // NOLINT(*-empty-catch): the next call tries again, and tells.
    }
  }

  Recording to_recording() {
    const bool is_current = catch_up();
    Recording recording = header_;
    for (const Entry& entry : entries_) {
      if (!entry.is_spare || &entry == &entries_.front()) line_of(entry).add_to(recording);
    }
    recording.last_tick = last_turn_;
    if (const auto sum = is_current ? try_checksum() : std::nullopt) recording.checksums[turn()] = *sum;
    return recording;
  }

  const std::unique_ptr<Player> player;

 private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    std::uint64_t mark;
    Line line;
    /// It is encoded only if it is ever written.
    std::optional<Snapshot> save = {};
    /// A save from which the recording is to start, once the lines before it have been let go.
    bool is_spare = false;
  };

  /// No two lines of a process have the same, so a checkpoint from under another Recorder matches none.
  static std::uint64_t new_mark() {
    static std::atomic<std::uint64_t> last = 0;
    return ++last;
  }

  std::int64_t turn() const { return world_.progress.turn; }
  bool has_host_data() const {
    return world_.options().save_host && world_.options().load_host && player->is_at_rest();
  }

  void open(std::int64_t first_turn) {
    header_.session = {player->program().manifest().name, first_turn, player->game() != nullptr};
    last_turn_ = last_save_ = first_turn;
    world_.progress.turn = first_turn;
    world_.progress.mark = first_mark_;
  }

  void add(Line line, std::optional<Snapshot> save = std::nullopt) {
    world_.progress.mark = new_mark();
    entries_.push_back({world_.progress.mark, std::move(line), std::move(save)});
  }

  Line line_of(const Entry& entry) const {
    Line line = entry.line;
    if (!entry.save) return line;
    const std::string bytes = entry.save->to_bytes(world_.options().limits);
    line.value["save"] = nlohmann::json::binary({bytes.begin(), bytes.end()});
    return line;
  }

  void flush() {
    if (!file_ || !header_.session) return;
    std::string lines = has_written_header_ ? "" : header_of(header_);
    if (undone_ != 0) lines += Line{last_turn_, "undo", "", undone_}.to_text();
    for (std::size_t i = written_; i < entries_.size(); ++i) lines += line_of(entries_[i]).to_text();
    file_->append(lines, last_turn_);
    has_written_header_ = true;
    undone_ = 0;
    written_ = entries_.size();
  }

  /// Notes what has happened to the game since the last call. Returns false if it cannot tell.
  bool catch_up() {
    if (world_.tape != this || !header_.session || !player->is_at_rest()) return false;
    if (world_.progress.mark != (entries_.empty() ? first_mark_ : entries_.back().mark)) follow_rollback();
    last_turn_ = turn();
    if (!has_host_data()) return true;
    nlohmann::json now = world_.options().save_host();
    const nlohmann::json whole = {{"op", "replace"}, {"path", ""}, {"value", host_data_ ? nullptr : now}};
    if (host_data_ != now)
      add({turn(), "host", "",
           host_data_ ? nlohmann::json::diff(*host_data_, now) : nlohmann::json::array({whole})});
    host_data_ = std::move(now);
    return true;
  }

  void follow_rollback() {
    const std::uint64_t mark = world_.progress.mark;
    const auto later = std::ranges::upper_bound(entries_, mark, {}, &Entry::mark);
    extra_.reset();
    host_data_.reset();
    if (mark != (later == entries_.begin() ? first_mark_ : std::prev(later)->mark) ||
        (later == entries_.begin() && !header_.seed)) {
      world_.progress.turn = last_turn_;
      return resume_here("went to a checkpoint that is not of these ticks");
    }
    entries_.erase(later, entries_.end());
    undone_ += written_ - std::min(written_, entries_.size());
    written_ = std::min(written_, entries_.size());
  }

  /// Notes the whole state. If it cannot be saved, the recording has a gap, which `cause` explains.
  void resume_here(std::string_view cause) {
    last_save_ = turn();
    extra_.reset();
    try {
      Snapshot save = player->snapshot();
      add({turn(), "resume", "", {{"profile", world_.read_profile()}}}, std::move(save));
      has_gap_ = false;
    } catch (const Error& error) {
      add({turn(), "gap", fmt::format("{}, and {}", cause, error.problems()[0].message)});
      has_gap_ = true;
    }
  }

  void keep_last_ticks() {
    const bool had_gap = has_gap_;
    resume_here("kept its last ticks");
    if (!entries_.back().save) {
      has_gap_ = had_gap;
      entries_.pop_back();
      world_.progress.mark = entries_.empty() ? first_mark_ : entries_.back().mark;
      return;
    }
    entries_.back().is_spare = !had_gap;
    const auto start = std::find_if(entries_.rbegin(), entries_.rend(), [&](const Entry& entry) {
      return entry.line.kind == "resume" && entry.line.tick <= turn() - options_.keep_ticks;
    });
    if (start == entries_.rend()) return;
    header_.session.value().first_tick = start->line.tick;
    header_.seed.reset();
    entries_.erase(entries_.begin(), std::prev(start.base()));
  }

  std::optional<std::uint64_t> try_checksum() const {
    try {
      return player->checksum();
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  void add_checksum() {
    if (const auto sum = try_checksum()) add({turn(), "checksum", hex_word(*sum)});
  }

  void note_tick(const HostCall& call) {
    // A save makes up for a gap, but no game can afford one at each tick.
    constexpr std::int64_t ticks_between_gaps = 600;
    if (has_gap_ && (std::exchange(is_first_gap_, false) || turn() - last_save_ >= ticks_between_gaps))
      resume_here("had left a gap");
    if (options_.keep_ticks > 0 && turn() - last_save_ >= options_.keep_ticks) keep_last_ticks();
    // Checksums get a hundredth of the time, and a few milliseconds to begin with.
    if (const auto now = Clock::now(); now >= next_checksum_) {
      add_checksum();
      next_checksum_ =
          std::max(next_checksum_, now - std::chrono::milliseconds(500)) + (Clock::now() - now) * 100;
    }
    last_turn_ = turn() + 1;
    // As bytes, since JSON holds 1 and 1.0 equal.
    if (nlohmann::json values = data_of(call.arguments); extra_ != nlohmann::json::to_cbor(values)) {
      extra_ = nlohmann::json::to_cbor(values);
      add({last_turn_, "extra", "", std::move(values)});
    }
    for (const Input& input : call.posted) {
      if (input.is_from_outside) add({last_turn_, "event", input.event, data_of(input.arguments)});
    }
  }

  void note_gap(std::string_view cause) {
    if (!std::exchange(has_gap_, true)) add({last_turn_, "gap", std::string(cause)});
  }

  /// A handle or an object becomes nil.
  nlohmann::json data_of(std::span<const Value> values) {
    nlohmann::json list = nlohmann::json::array();
    for (const Value& value : values) {
      if (!value.is_data()) note_gap("passed a value that is not plain data");
      list.push_back(value.is_data() ? value.json() : nlohmann::json());
    }
    return list;
  }

  void note(const HostCall& call) {
    using Of = HostCall::Kind;
    if (call.kind == Of::gap) return note_gap(call.name);
    if (call.kind == Of::load) return add({turn(), "load", "", json_of(*call.load_options)}, *call.save);
    static const std::map<Of, const char*> keys = {{Of::emit, "emit"},
                                                   {Of::dispatch, "dispatch"},
                                                   {Of::call, "call"},
                                                   {Of::kept, "kept"},
                                                   {Of::set, "set"},
                                                   {Of::execute, "execute"},
                                                   {Of::finish_saves, "finish_saves"}};
    if (call.kind != Of::begin)
      add({turn(), keys.at(call.kind), std::string(call.name), data_of(call.arguments), call.state,
           std::string(call.script)});
  }

  RecorderOptions options_;
  World& world_;
  Recording header_;
  std::deque<Entry> entries_;
  const std::uint64_t first_mark_ = new_mark();
  std::int64_t last_turn_ = 0;
  std::int64_t last_save_ = 0;
  Clock::time_point next_checksum_;
  /// As a replay has them by now; nothing where that is not known.
  std::optional<std::vector<std::uint8_t>> extra_ = nlohmann::json::to_cbor(nlohmann::json::array());
  std::optional<nlohmann::json> host_data_;
  bool has_gap_ = false;
  bool is_first_gap_ = true;

  std::optional<SessionFile> file_;
  bool has_written_header_ = false;
  /// How many entries the file has; and how many more that it has yet to be told to undo.
  std::size_t written_ = 0;
  std::size_t undone_ = 0;
  std::set<std::string> reported_;
  bool owes_report_ = false;
};

Recorder::Recorder(Game& game, std::filesystem::path file)
    : Recorder(game, RecorderOptions{std::move(file)}) {}
Recorder::Recorder(Game& game, RecorderOptions options)
    : reel_(std::make_unique<Reel>(Player::around(game), std::move(options))) {}
Recorder::Recorder(Saver& saver, Driver driver, RecorderOptions options)
    : reel_(std::make_unique<Reel>(Player::around(saver, std::move(driver)), std::move(options))) {}
Recorder::Recorder(Recorder&&) noexcept = default;
Recorder& Recorder::operator=(Recorder&&) noexcept = default;
Recorder::~Recorder() = default;

void Recorder::post(std::string event, Values arguments) {
  list_of(arguments);
  reel_->player->post(std::move(event), std::move(arguments));
}

void Recorder::tick(const Values& extra) {
  list_of(extra);
  reel_->player->tick(extra);
}

Recording Recorder::recording() const { return reel_->to_recording(); }

void Recorder::write(const std::filesystem::path& file) const { write_file(file, recording().to_text()); }

}  // namespace moonstate
