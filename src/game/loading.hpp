#pragma once

#include "game/runner.hpp"
#include "realm/host_undo.hpp"
#include "realm/load/loader.hpp"

namespace moonstate::detail {

/// A Game's load. Making it stages new states beside the running ones; if that fails, or it is dropped,
/// nothing has changed. Keep the runner from rest meanwhile.
class Load final : private LoadSite {
 public:
  enum class Purpose : std::uint8_t { load, reload };

  Load(Runner& runner, Snapshot snapshot, std::shared_ptr<const Program> program, Purpose purpose,
       const LoadOptions& options = {});

  const LoadReport& report() const { return loader_.value().report; }
  /// Swaps the new states in, and tells their scripts.
  LoadReport commit();

 private:
  /// Puts back what a load has changed outside its states, unless it is dismissed.
  struct Undo {
    explicit Undo(Runner& its_runner);
    Undo(const Undo&) = delete;
    Undo& operator=(const Undo&) = delete;
    ~Undo();

    Runner* runner;
    std::int64_t tick;
    Random random;
    Runner::Closed closed;
    HostUndo host;
  };

  const Options& options() const override { return runner_.options(); }
  std::shared_ptr<Realm> boot(const StateRecord& saved, BootTerms terms) override;
  bool boots_anew() const override { return true; }
  void load_host_data(const Document& document) override;
  void set_moment(std::int64_t tick, const Random& random) override;
  Random random() const override { return runner_.random; }
  void before_migrations() override { repeating_.reset(); }

  void report_orphans(Realm& state);
  void swap_in(const Runner::Stack& stack);

  Runner& runner_;
  std::shared_ptr<const Program> program_;
  Purpose purpose_;
  std::optional<Undo> undo_;
  HeldEffects effects_;
  std::optional<Runner::Repeating> repeating_;
  bool has_host_objects_ = false;
  /// Whether the host's data has undone something that boot did to the host.
  bool has_undone_boot_ = false;
  std::optional<Loader> loader_;
};

}  // namespace moonstate::detail
