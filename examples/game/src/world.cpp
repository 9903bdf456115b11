#include "world.hpp"

#include <algorithm>
#include <cmath>

namespace {

// In pixels and frames. A jump clears three tiles.
constexpr float run_speed = 1.5f, jump_speed = 4.6f, gravity = 0.25f, max_fall_speed = 5;

int cell_of(float pixel) { return static_cast<int>(std::floor(pixel / tile_size)); }

} // namespace

void World::load(const Level &level) {
  level_ = level;
  coins_ = 0;
  won_ = false;
  if (!loaded_ || blocked()) respawn();
  loaded_ = true;
}

void World::step(Controls controls) {
  ++frame_;
  if (!loaded_) return;

  hero_.running = controls.left != controls.right;
  if (hero_.running) {
    hero_.faces_left = controls.left;
    move(hero_.x, controls.left ? -run_speed : run_speed);
  }

  if (controls.jump && hero_.on_ground) hero_.fall_speed = -jump_speed;
  hero_.fall_speed = std::min(hero_.fall_speed + gravity, max_fall_speed);
  const bool stopped = !move(hero_.y, hero_.fall_speed);
  hero_.on_ground = stopped && hero_.fall_speed > 0;
  if (stopped) hero_.fall_speed = 0;

  for (const Cell cell : touched_cells()) touch(cell);
  if (hero_.y > screen_height) respawn();
}

std::vector<Cell> World::touched_cells() const {
  constexpr float skin = 0.01f; // Standing against a tile is not being in it.
  std::vector<Cell> cells;
  for (int row = cell_of(hero_.y); row <= cell_of(hero_.y + Hero::height - skin); ++row) {
    for (int column = cell_of(hero_.x); column <= cell_of(hero_.x + Hero::width - skin); ++column) {
      cells.push_back({column, row});
    }
  }
  return cells;
}

bool World::blocked() const {
  const auto cells = touched_cells();
  return std::any_of(cells.begin(), cells.end(),
                     [this](Cell cell) { return level_.at(cell) == Tile::ground || level_.at(cell) == Tile::plank; });
}

/// Moves one of the hero's coordinates, and says whether it got all the way.
bool World::move(float &position, float distance) {
  position += distance;
  if (!blocked()) return true;
  position = distance > 0 ? std::floor(position) : std::ceil(position);
  while (blocked()) position -= std::copysign(1.0f, distance);
  return false;
}

void World::touch(Cell cell) {
  switch (level_.at(cell)) {
  case Tile::coin:
    level_.set(cell, Tile::air);
    ++coins_;
    break;
  case Tile::flag:
    won_ = level_.count(Tile::coin) == 0;
    break;
  case Tile::water:
  case Tile::spikes:
    respawn();
    break;
  default:
    break;
  }
}

void World::respawn() {
  level_.for_each([this](Cell cell, Tile tile) {
    if (tile == Tile::start) hero_ = {float(cell.column * tile_size), float(cell.row * tile_size)};
  });
}
