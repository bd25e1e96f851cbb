#pragma once

#include <fmt/ranges.h>

#include <sstream>

#include "edits.hpp"
#include "host.hpp"

namespace moonstate::test::property {

struct Outcome {
  /// "right", "kept", "refused" or "wrong".
  std::string verdict;
  std::string cause;
  LoadReport report;
};

/// One case: a game is played, saved, patched, loaded and played on, and compared with its model.
struct Trial {
  /// Sorted, since the order of callbacks and of `pairs` within a tick is free.
  using Lines = std::multiset<std::string>;

  Outcome judge() const {
    const Snapshot save = played(revision.old)->save();
    std::unique_ptr<Host> host;
    LoadReport report;
    Lines seen;
    try {
      host = std::make_unique<Host>(engine, revision.patched, seed + 1, &save);
      report = host->report;
      if (saves_again) {
        const Snapshot later = host->save();
        host = std::make_unique<Host>(engine, revision.patched, seed + 2, &later);
      }
      seen = play_on(*host);
    } catch (const ErrorAfterLoad& error) {
      return {"wrong", error.what(), error.report()};
    } catch (const std::exception& error) {
      return {!host && dynamic_cast<const Error*>(&error) ? "refused" : "wrong", error.what(), report};
    }
    const std::size_t all_effects = (std::size_t{1} << revision.effects.size()) - 1;
    const Lines right = expected(all_effects);
    if (seen == right) return {"right", "", report};
    const std::string cause =
        fmt::format("lacks {}, has {}", first_only_in(right, seen), first_only_in(seen, right));
    for (std::size_t effects = 0; effects < all_effects; ++effects) {
      if (seen != expected(effects)) continue;
      if (report.not_arrived.empty()) return {"wrong", "kept in silence: " + cause, report};
      return {"kept", cause, report};
    }
    return {"wrong", cause, report};
  }

  std::string summary() const {
    constexpr std::array engines = {"Game", "Saver", "Saver without begin_load"};
    return fmt::format("[{}, saved {}at tick {}: {}]", engines.at(static_cast<std::size_t>(engine)),
                       saves_again ? "twice " : "", save_tick, fmt::join(revision.descriptions, "; "));
  }

  static std::string first_only_in(const Lines& these, const Lines& those) {
    const auto line =
        std::ranges::find_if(these, [&](auto& it) { return these.count(it) > those.count(it); });
    return line == these.end() ? "nothing" : "'" + *line + "'";
  }

  std::unique_ptr<Host> played(const Design& design) const {
    auto host = std::make_unique<Host>(engine, design, seed);
    for (int tick = 1; tick <= save_tick; ++tick) host->play(tick);
    return host;
  }

  /// Each line starts with the number of ticks since the save.
  Lines play_on(Host& host) const {
    Lines lines;
    for (int since = 0; since <= 6; ++since) {
      const std::string in_tick = since == 0 ? "" : host.play(save_tick + since);
      std::istringstream printed(in_tick + host.call("observe"));
      for (std::string line; std::getline(printed, line, '|');)
        lines.insert(fmt::format("+{} {}", since, line));
    }
    return lines;
  }

  /// What the model prints after the effects whose bits are set.
  Lines expected(std::size_t effects) const {
    Design model = revision.model;
    model.epilogue += "function take_effect()\n";
    for (std::size_t i = 0; i < revision.effects.size(); ++i) {
      if ((effects >> i & 1U) != 0) model.epilogue += revision.effects[i] + "\n";
    }
    model.epilogue += "end\n";
    const std::unique_ptr<Host> host = played(model);
    host->call("take_effect");
    return play_on(*host);
  }

  std::int64_t seed;
  bool is_patched;
  Dice dice{seed};
  Engine engine = !dice.one_in(4)  ? Engine::game
                  : dice.one_in(3) ? Engine::saver_without_begin_load
                                   : Engine::saver;
  /// Whether the loaded game goes through one more save and load before it plays on.
  bool saves_again = dice.one_in(4);
  int save_tick = dice.between(1, 8);
  int edit_count = dice.between(1, 3);
  Revision revision = revise(generate(dice, engine == Engine::game), dice, is_patched ? edit_count : 0);
};

}  // namespace moonstate::test::property
