// Hot Hop: the window, the keyboard and the clock.
#include "game.hpp"

#include <SDL.h>

#include <cstdio>
#include <stdexcept>
#include <thread>

namespace {

template <class T> auto owned(T *pointer, void (*destroy)(T *)) {
  if (!pointer) throw std::runtime_error(SDL_GetError());
  return std::unique_ptr<T, void (*)(T *)>(pointer, destroy);
}

Controls read_keyboard() {
  const Uint8 *down = SDL_GetKeyboardState(nullptr);
  return {down[SDL_SCANCODE_LEFT] != 0, down[SDL_SCANCODE_RIGHT] != 0,
          down[SDL_SCANCODE_SPACE] || down[SDL_SCANCODE_UP]};
}

bool wants_to_quit() {
  for (SDL_Event event; SDL_PollEvent(&event);) {
    if (event.type == SDL_QUIT || (event.type == SDL_KEYDOWN && event.key.keysym.sym == SDLK_ESCAPE)) return true;
  }
  return false;
}

void play(const std::string &url) {
  constexpr int zoom = 3, anywhere = SDL_WINDOWPOS_UNDEFINED;
  constexpr std::chrono::microseconds frame_time(1'000'000 / 60);

  if (SDL_Init(SDL_INIT_VIDEO) != 0) throw std::runtime_error(SDL_GetError());
  const auto window = owned(
      SDL_CreateWindow("Hot Hop", anywhere, anywhere, zoom * screen_width, zoom * screen_height, 0), SDL_DestroyWindow);
  const auto renderer = owned(SDL_CreateRenderer(window.get(), -1, 0), SDL_DestroyRenderer);
  const auto texture = owned(SDL_CreateTexture(renderer.get(), SDL_PIXELFORMAT_RGB888, SDL_TEXTUREACCESS_STREAMING,
                                               screen_width, screen_height),
                             SDL_DestroyTexture);

  Game game(url);
  while (!wants_to_quit()) {
    const auto next_frame = std::chrono::steady_clock::now() + frame_time;
    SDL_UpdateTexture(texture.get(), nullptr, game.frame(read_keyboard()).pixels(), screen_width * sizeof(Colour));
    SDL_RenderCopy(renderer.get(), texture.get(), nullptr, nullptr);
    SDL_RenderPresent(renderer.get());
    std::this_thread::sleep_until(next_frame);
  }
}

} // namespace

int main(int argc, char **argv) {
  int status = EXIT_SUCCESS;
  try {
    play(argc > 1 ? argv[1] : "http://127.0.0.1:8765/mcp");
  } catch (const std::exception &error) {
    std::fprintf(stderr, "hot-hop: %s\n", error.what());
    status = EXIT_FAILURE;
  }
  SDL_Quit();
  return status;
}
