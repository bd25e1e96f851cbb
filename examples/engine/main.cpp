// A small turn-based engine for a terminal: moonstate_engine [GAME [SAVES]]
#include <sstream>
#include <thread>

#include "world.hpp"

namespace {

constexpr const char* help = R"(Type and press Enter:
  w a s d .   move or rest, as many as you like: ddds
  u           rewind a turn, as many as you like: uuu
  k, l        quick save, quick load
  menu        list the saves; then `save NAME` or `load NAME`
  help, quit
Edit the game's scripts meanwhile; they are reloaded at your next command.
)";

class Engine {
 public:
  Engine(const char* folder, const char* saves)
      : game_(moonstate::Source::folder(folder), make_options(saves)), history_(game_) {}

  void draw() {
    world_.draw();
    game_.top().dispatch("draw");
    std::cout << "turn " << game_.current_tick() << "> " << std::flush;
  }

  void obey(const std::string& command, const std::string& name) {
    reload_edits();
    if (command == "k") {
      // The game goes on while this is written; the outcome is heard before the next command.
      quick_save_ = game_.save_in_background("quick", info());
      std::cout << "Saving.\n";
    } else if (command == "save") {
      game_.save(name, info());
      std::cout << "Saved.\n";
    } else if (command == "l" || command == "load") {
      for (const std::string& line : game_.load(command == "l" ? "quick" : name).lines())
        std::cout << line << '\n';
      history_.record();
    } else if (command == "menu") {
      list_saves();
    } else if (command.find_first_not_of("wasd.u") == std::string::npos) {
      for (const char key : command) {
        if (key == 'u') {
          rewind();
        } else {
          play(key);
        }
      }
    } else {
      std::cout << help;
    }
  }

  void finish_saving() {
    if (quick_save_.valid()) quick_save_.get();
  }

 private:
  moonstate::Options make_options(const char* saves) {
    moonstate::Options options;
    options.saves = saves;
    options.on_error = [](const moonstate::ScriptError& error) { std::cout << error.what() << '\n'; };
    world_.bind(options);
    const auto play_sound = [this](std::string_view sound) {
      if (!game_.is_repeating()) std::cout << '*' << sound << "*\n";
    };
    options.bindings.module("@engine/audio").function("play", play_sound, {"sound"});
    return options;
  }

  nlohmann::json info() { return {{"coins", game_.top().get("coins").json()}}; }

  void play(char key) {
    if (key != '.')
      game_.post("step", {int{key == 'd'} - int{key == 'a'}, int{key == 's'} - int{key == 'w'}});
    game_.tick();
    history_.record();
  }

  void rewind() {
    if (game_.current_tick() > history_.first_tick()) history_.seek(game_.current_tick() - 1);
  }

  void list_saves() {
    const std::vector<moonstate::Slot> slots = game_.slots().list();
    if (slots.empty()) std::cout << "No saves yet.\n";
    for (const moonstate::Slot& slot : slots) {
      std::cout << "  " << slot.name << ": ";
      std::cout << (slot.error.empty() ? "turn " + std::to_string(slot.tick) + ", " + slot.info.dump()
                                       : slot.error)
                << '\n';
    }
  }

  /// An engine with frames calls `reload_if_changed` once in each. This one sleeps between commands, so it
  /// polls for as long as a change takes to settle.
  void reload_edits() {
    using namespace std::chrono_literals;
    for (int poll = 0; poll < 3; ++poll, std::this_thread::sleep_for(poll < 3 ? 55ms : 0ms)) {
      try {
        if (!game_.reload_if_changed()) continue;
        history_.record();
        std::cout << "Reloaded.\n";
      } catch (const moonstate::Error& error) {
        std::cout << "Not reloaded: " << error.what() << '\n';
      }
    }
  }

  World world_;
  moonstate::Game game_;
  moonstate::History history_;
  std::future<void> quick_save_;
};

}  // namespace

int main(int argc, char** argv) try {
  Engine engine(argc > 1 ? argv[1] : "examples/engine/game", argc > 2 ? argv[2] : "saves");
  std::cout << help;
  for (std::string line; engine.draw(), std::getline(std::cin, line);) {
    std::string command;
    std::string name;
    std::getline(std::istringstream(line) >> command >> std::ws, name);
    if (command == "quit" || command == "q") break;
    try {
      engine.finish_saving();
      engine.obey(command, name);
    } catch (const moonstate::Error& error) {
      std::cout << error.what() << '\n';
    }
  }
  engine.finish_saving();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
