// One frame of the game, with no window attached.
#pragma once

#include "hud.hpp"
#include "live_assets.hpp"
#include "scene.hpp"

class Game {
public:
  explicit Game(const std::string &url) : assets_(url, world_, palette_) {}

  const Canvas &frame(Controls controls) {
    assets_.update();
    world_.step(controls);
    draw_scene(canvas_, world_, palette_);
    hud::draw(canvas_, world_, assets_.status());
    return canvas_;
  }

  const World &world() const { return world_; }

private:
  World world_;
  Palette palette_;
  Canvas canvas_;
  LiveAssets assets_;
};
