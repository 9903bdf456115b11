// What is written over the world: the score, and how things stand with the server. Its colours are fixed, so that it
// can be read before any have been loaded.
#pragma once

#include "canvas.hpp"
#include "live_assets.hpp"

namespace hud {

constexpr Colour live = 0x5be37d, warning = 0xd98a1f, offline = 0xd6303a;
constexpr int bar_height = 11;
constexpr int lamp_x = screen_width - 8, lamp_y = bar_height / 2;

void draw(Canvas &canvas, const World &world, const Status &status);

} // namespace hud
