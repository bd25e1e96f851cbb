// What a game pays for content that boot made and play left alone.
#include "bench/bench.hpp"

namespace bench {
namespace {

/// 20,000 records, of which play changes one in a hundred.
moonstate::Game game_of_items(bool is_made_at_boot, int price = 3) {
  const std::string make = fmt::format(
      "for i = 1, 20000 do items[i] = {{ id = 'item' .. i, price = i % 97 * {}, wear = 0, text = 'A thing of "
      "kind ' .. i % 311, tags = {{ 'shop', i % 7 }} }} end\n",
      price);
  moonstate::Game game(moonstate::Source::memory(
      {{"lib/items.lua", fmt::format("local items = {{}}\n{}return items", is_made_at_boot ? make : "")},
       {"main.lua", fmt::format("local items = require 'lib.items'\nfunction enter()\n{}for i = 1, #items, "
                                "100 do items[i].wear = 1 end end",
                                is_made_at_boot ? "" : make)}}));
  game.start();
  return game;
}

}  // namespace

void content() {
  moonstate::Game booted = game_of_items(true), played = game_of_items(false),
                  patched = game_of_items(true, 4);
  const std::string booted_save = booted.snapshot().to_bytes(), played_save = played.snapshot().to_bytes();
  const auto load = [](moonstate::Game& game, const std::string& bytes) -> Work {
    return [&] { game.restore(moonstate::Snapshot::from_bytes(bytes)); };
  };
  const auto against = [](const Work& a, const Work& b) {
    return ratio(
        a, b, [] {}, 11);
  };
  const Work save_played = [&] { played.snapshot().to_bytes(); };
  at_most("a save, against one of the same records made in play",
          against([&] { booted.snapshot().to_bytes(); }, save_played), 0.5);
  at_most("a checksum, against that save", against([&] { booted.checksum(); }, save_played), 0.3);
  at_most("the size, against that save's",
          static_cast<double>(booted_save.size()) / static_cast<double>(played_save.size()), 1.2);
  at_most("a load with its boot, against that save's",
          against(load(booted, booted_save), load(played, played_save)), 2.5);
  at_most("a load after a patch to every record, against no patch",
          against(load(patched, booted_save), load(booted, booted_save)), 2);
}

}  // namespace bench
