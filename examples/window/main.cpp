// A game in a window, with a quick save, an autosave, rewind and hot reload.
//
// usage: moonstate_window GAME
#define SDL_MAIN_HANDLED
#include <deque>
#include <iostream>
#include <moonstate/moonstate.hpp>
#include <random>
#include <thread>

#include "screen.hpp"

namespace {

using Clock = std::chrono::steady_clock;

class Player {
 public:
  explicit Player(const std::filesystem::path& folder)
      : game_(moonstate::Source::folder(folder), make_options()) {
    game_.start();
    game_.reserve_save_buffer();
    history_.emplace(game_);
  }

  void play() {
    const std::chrono::duration<double> frame_time(1 / game_.tick_rate());
    while (!has_quit_ && !game_.has_ended()) {
      const Clock::time_point start = Clock::now();
      const bool autosaves = advance();
      frames_.push_back({std::chrono::duration<double, std::milli>(Clock::now() - start).count(), autosaves});
      if (frames_.size() > graphed_frames) frames_.pop_front();
      draw();
      std::this_thread::sleep_until(start + frame_time);
    }
  }

 private:
  struct Frame {
    double milliseconds;
    bool autosaves;
  };
  static constexpr std::size_t graphed_frames = 300;
  static constexpr int autosave_ticks = 120;

  moonstate::Options make_options() {
    moonstate::Options options;
    options.seed = std::random_device()();
    options.on_error = [this](const moonstate::ScriptError& error) { tell(error.what()); };
    options.bindings.module("@engine/screen")
        .function("box", [this](double x, double y, double across, double down,
                                Uint32 colour) { screen_.box(x, y, across, down, colour); })
        .function("disc", [this](double x, double y, double radius,
                                 Uint32 colour) { screen_.disc(x, y, radius, colour); })
        .function("text", [this](double x, double y, const std::string& line, Uint32 colour) {
          screen_.text(x, y, line, colour);
        });
    return options;
  }

  /// Returns whether it began an autosave. A save, a load or a reload that fails leaves the game as it was.
  bool advance() {
    try {
      read_keys();
      if (game_.reload_if_changed()) begin_history("reloaded");
      if (autosave_.valid() && autosave_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
        autosave_.get();
    } catch (const moonstate::Error& error) {
      tell(error.what());
    }
    const Uint8* held = SDL_GetKeyboardState(nullptr);
    if (held[SDL_SCANCODE_R] != 0) {
      history_->seek(std::max(game_.current_tick() - 2, history_->first_tick()));
      tell_tick("rewound");
      return false;
    }
    game_.tick({held[SDL_SCANCODE_RIGHT] - held[SDL_SCANCODE_LEFT]});
    history_->record();
    return game_.current_tick() % autosave_ticks == 0 && !autosave_.valid() && begin_autosave();
  }

  bool begin_autosave() {
    try {
      autosave_ = game_.save_in_background("auto", nullptr, {.keep = 3});
    } catch (const moonstate::Error& error) {
      tell(error.what());
    }
    return autosave_.valid();
  }

  void read_keys() {
    for (SDL_Event event; SDL_PollEvent(&event) != 0;) {
      const SDL_Keycode key =
          event.type == SDL_KEYDOWN && event.key.repeat == 0 ? event.key.keysym.sym : SDLK_UNKNOWN;
      has_quit_ = has_quit_ || event.type == SDL_QUIT || key == SDLK_ESCAPE;
      if (key == SDLK_F5) {
        game_.save("quick");
        tell_tick("saved");
      } else if (key == SDLK_F9) {
        game_.load("quick");
        begin_history("loaded");
      }
    }
  }

  /// Rewinding past a load or a reload would undo it, which no player expects.
  void begin_history(const std::string& cause) {
    history_.emplace(game_);
    tell_tick(cause);
  }

  void draw() {
    screen_.box(0, 0, Screen::width, Screen::height, 0x10162e);
    if (!game_.has_ended()) game_.top().dispatch("draw");
    screen_.text(12, 10, "Arrows move   F5 saves   F9 loads   Hold R to rewind   Esc quits", 0xaab4d8);
    screen_.text(12, 366, status_, 0xaab4d8);
    draw_graph();
    screen_.show();
  }

  void draw_graph() {
    constexpr double left = 12;
    constexpr double top = 28;
    constexpr double tall = 40;
    constexpr double most_milliseconds = 1;
    screen_.box(left, top, graphed_frames, tall, 0x1b2447);
    double x = left;
    for (const Frame& frame : frames_) {
      const double bar = std::clamp(frame.milliseconds / most_milliseconds * tall, 1.0, tall);
      screen_.box(x++, top + tall - bar, 1, bar, frame.autosaves ? 0xff8a3d : 0x58c48a);
    }
    screen_.text(324, top + 8, "Game time of each frame, 0 to 1 ms", 0x58c48a);
    screen_.text(324, top + 24, "A frame that began an autosave", 0xff8a3d);
  }

  void tell_tick(const std::string& what) { tell(what + " at tick " + std::to_string(game_.current_tick())); }

  void tell(const std::string& status) {
    if (status != std::exchange(status_, status)) std::cout << status << '\n' << std::flush;
  }

  Screen screen_;
  std::string status_;
  moonstate::Game game_;
  std::optional<moonstate::History> history_;
  std::future<void> autosave_;
  std::deque<Frame> frames_;
  bool has_quit_ = false;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: moonstate_window GAME");
  Player(argv[1]).play();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
