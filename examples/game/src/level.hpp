// A grid of tiles, one character each.
#pragma once

#include <array>
#include <optional>
#include <sstream>
#include <string>

constexpr int tile_size = 12, columns = 32, rows = 18;
constexpr int screen_width = columns * tile_size, screen_height = rows * tile_size;

enum class Tile : char {
  air = '.',
  ground = '#',
  plank = '=',
  water = '~',
  spikes = '^',
  coin = 'o',
  flag = 'F',
  tree = 'T',
  flower = '*',
  start = '@',
};

struct Cell {
  int column, row;
};

class Level {
public:
  Level() {
    for (auto &row : tiles_) row.fill(Tile::air);
  }

  /// Nothing if the text has no start, as when a file is read half saved.
  static std::optional<Level> parse(std::string_view text) {
    Level level;
    std::istringstream lines{std::string(text)};
    std::string line;
    for (int row = 0; std::getline(lines, line); ++row) {
      int column = 0;
      for (const char symbol : line) level.set({column++, row}, static_cast<Tile>(symbol));
    }
    return level.count(Tile::start) > 0 ? std::optional(level) : std::nullopt;
  }

  /// Walls stand to the left and right of the grid, and air above and below it.
  Tile at(Cell cell) const {
    if (contains(cell)) return tiles_[cell.row][cell.column];
    return cell.column < 0 || cell.column >= columns ? Tile::ground : Tile::air;
  }

  void set(Cell cell, Tile tile) {
    if (contains(cell)) tiles_[cell.row][cell.column] = tile;
  }

  template <class Visit> void for_each(Visit visit) const {
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) visit(Cell{column, row}, tiles_[row][column]);
    }
  }

  int count(Tile wanted) const {
    int found = 0;
    for_each([&](Cell, Tile tile) { found += tile == wanted; });
    return found;
  }

private:
  static bool contains(Cell cell) {
    return cell.column >= 0 && cell.column < columns && cell.row >= 0 && cell.row < rows;
  }

  std::array<std::array<Tile, columns>, rows> tiles_;
};
