// The rules: run, jump, collect the coins, reach the flag.
#pragma once

#include "level.hpp"

#include <vector>

struct Controls {
  bool left = false, right = false, jump = false;
};

struct Hero {
  static constexpr int width = 8, height = 12;
  float x = 0, y = 0; // the top left corner, in pixels
  float fall_speed = 0;
  bool on_ground = false, faces_left = false, running = false;
};

class World {
public:
  /// Swaps the level under the hero, who stays in place unless that is now inside a wall.
  void load(const Level &level);
  /// Advances by one frame.
  void step(Controls controls);

  bool loaded() const { return loaded_; }
  const Level &level() const { return level_; }
  const Hero &hero() const { return hero_; }
  int coins() const { return coins_; }
  bool won() const { return won_; }
  int frame() const { return frame_; }

private:
  std::vector<Cell> touched_cells() const;
  bool blocked() const;
  bool move(float &position, float distance);
  void touch(Cell cell);
  void respawn();

  Level level_;
  Hero hero_;
  bool loaded_ = false, won_ = false;
  int coins_ = 0, frame_ = 0;
};
