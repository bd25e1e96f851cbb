// Loads tampered saves into the games of the fixtures, patched ones too, plays on, and saves again.
#include <moonstate/moonstate.hpp>
#include <random>

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

namespace {

std::string save_of(const std::string& fixture, int ticks) {
  moonstate::Game game(moonstate::Source::folder(MOONSTATE_ROOT "/fixtures/" + fixture),
                       {.print = [](std::string_view) {}});
  game.start();
  for (int tick = 0; tick < ticks; ++tick) game.tick();
  return game.snapshot().to_text();
}

}  // namespace

/// Mostly moves whole JSON values about, since changed bytes seldom get past the reader.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  static const std::array stories = {save_of("patched/before", 0), save_of("patched/before", 2),
                                     save_of("format-1/game", 3), save_of("format-2/game", 3)};
  if (random() % 256 == 0) return stories.at(random() % stories.size()).copy(data, most);
  nlohmann::json document = nlohmann::json::parse(data, data + size, nullptr, false);
  if (!document.is_object() || random() % 8 == 0) return LLVMFuzzerMutate(data, size, most);
  std::vector<nlohmann::json*> values = {&document["states"]};
  for (const char* part : {"outline", "baselines", "sources"}) {
    if (document.contains(part)) values.push_back(&document[part]);
  }
  for (std::size_t next = 0; next < values.size(); ++next) {
    for (auto part = values[next]->begin(); values[next]->is_structured() && part != values[next]->end();
         ++part)
      values.push_back(&*part);
  }
  nlohmann::json& victim = *values[random() % values.size()];
  const nlohmann::json other = *values[random() % values.size()];
  if (victim.is_number_integer() && random() % 2 == 0) {
    victim = victim.get<std::int16_t>() + static_cast<int>(random() % 9) - 4;
  } else if (victim.is_string() && !victim.get_ref<std::string&>().empty() && random() % 2 == 0) {
    auto& text = victim.get_ref<std::string&>();
    text[random() % text.size()] = "cCtsiTELNG.012"[random() % 14];
  } else if (victim.is_structured() && !victim.empty() && random() % 3 == 0) {
    victim.erase(std::next(victim.begin(), static_cast<std::ptrdiff_t>(random() % victim.size())));
  } else if (victim.is_object() && other.is_object() && random() % 2 == 0) {
    victim.update(other);
  } else {
    victim = other;
  }
  return document.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace).copy(data, most);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace moonstate;
  static const Source source = Source::folder(MOONSTATE_ROOT "/fixtures/format-1/game");
  static const Source patched = Source::folder(MOONSTATE_ROOT "/fixtures/format-1/patched-game");
  static const Source story = Source::folder(MOONSTATE_ROOT "/fixtures/patched/after");
  static const Source second = Source::folder(MOONSTATE_ROOT "/fixtures/format-2/patched-game");
  try {
    const Snapshot snapshot = Snapshot::from_bytes({data, size}, {.save_bytes = 1 << 20});
    Game game(snapshot.game() == "story"      ? story
              : snapshot.game() == "patched"  ? patched
              : snapshot.game() == "format 2" ? second
                                              : source,
              {.limits = {.lua_bytes = 1 << 24, .instructions = 100000},
               .saves = "/dev/null/no slots",
               .stale_tasks = static_cast<StaleTasks>(size % 3),
               .print = [](std::string_view) {},
               .on_error = [](const ScriptError&) {},
               .missing = static_cast<Missing>(size % 2)});
    game.restore(snapshot);
    for (int tick = 0; tick < 6; ++tick) game.tick();
    game.restore(Snapshot::from_bytes(game.snapshot().to_bytes()));
  } catch (const Error&) {  // NOLINT(*-empty-catch): a refusal is a good outcome.
  }
  return 0;
}
