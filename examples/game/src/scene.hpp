// What the world looks like.
#pragma once

#include "canvas.hpp"
#include "world.hpp"

void draw_scene(Canvas &canvas, const World &world, const Palette &palette);
