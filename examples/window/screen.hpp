#pragma once

#include <SDL.h>
#include <SDL2_gfxPrimitives.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>

/// A window to draw in. Colours are 0xRRGGBB.
class Screen {
 public:
  static constexpr int width = 640;
  static constexpr int height = 380;

  Screen() {
    SDL_SetMainReady();
    SDL_Window* window = nullptr;
    if (SDL_Init(SDL_INIT_VIDEO) != 0 ||
        SDL_CreateWindowAndRenderer(width, height, 0, &window, &renderer_) != 0)
      throw std::runtime_error(std::string("cannot open a window: ") + SDL_GetError());
    SDL_SetWindowTitle(window, "Starfall");
  }
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() { SDL_Quit(); }

  void box(double x, double y, double across, double down, Uint32 colour) {
    boxRGBA(renderer_, pixel(x), pixel(y), pixel(x + across - 1), pixel(y + down - 1), part(colour, 16),
            part(colour, 8), part(colour, 0), 255);
  }
  void disc(double x, double y, double radius, Uint32 colour) {
    filledCircleRGBA(renderer_, pixel(x), pixel(y), pixel(radius), part(colour, 16), part(colour, 8),
                     part(colour, 0), 255);
  }
  void text(double x, double y, const std::string& line, Uint32 colour) {
    stringRGBA(renderer_, pixel(x), pixel(y), line.c_str(), part(colour, 16), part(colour, 8),
               part(colour, 0), 255);
  }
  void show() { SDL_RenderPresent(renderer_); }

 private:
  static Sint16 pixel(double place) {
    return static_cast<Sint16>(std::min(10000.0, std::max(-10000.0, place)));
  }
  static Uint8 part(Uint32 colour, int shift) { return static_cast<Uint8>(colour >> shift); }

  SDL_Renderer* renderer_ = nullptr;
};
