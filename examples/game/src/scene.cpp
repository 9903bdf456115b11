#include "scene.hpp"

#include <cmath>

namespace {

/// A row of letters for each row of pixels. Scene::sprite says which colour each letter stands for.
using Sprite = std::vector<std::string_view>;

// clang-format off
const Sprite hero_body = {
    "..hhhh..",
    ".hhhhhhh",
    ".isssis.",
    ".isssis.",
    "..sssss.",
    ".cccccc.",
    "chhhhhh.",
    ".shhhhs.",
    ".shhhhs.",
    "..wwww..",
};
const Sprite legs_together = {"..w..w..", "..ii.ii."};
const Sprite legs_apart    = {".ww..ww.", "ii....ii"};
const Sprite flower        = {".h.....", "hch..m.", ".h..mcm", ".l...m.", ".ll..l.", ".l..ll."};
// clang-format on

constexpr Colour white = 0xffffff;

struct Scene {
  Canvas &canvas;
  const World &world;
  const Palette &palette;

  Colour shaded(std::string_view name, int percent) const { return mix(palette[name], palette["ink"], percent); }
  Colour lit(std::string_view name, int percent) const { return mix(palette[name], white, percent); }

  void sprite(int x, int y, const Sprite &art, bool mirrored = false) const {
    static const std::map<char, std::string_view> names = {
        {'h', "hero"}, {'s', "skin"}, {'i', "ink"}, {'c', "coin"}, {'w', "water"}, {'m', "metal"}, {'l', "leaves"}};
    for (const std::string_view row : art) {
      const int width = static_cast<int>(row.size());
      for (int column = 0; column < width; ++column) {
        const char letter = row[mirrored ? width - 1 - column : column];
        if (letter != '.') canvas.rectangle(x + column, y, 1, 1, palette[names.at(letter)]);
      }
      ++y;
    }
  }

  void sky() const {
    constexpr int bands = 12, band_height = screen_height / bands;
    for (int band = 0; band < bands; ++band) {
      const Colour colour = mix(palette["sky"], palette["horizon"], 100 * band / (bands - 1));
      canvas.rectangle(0, band * band_height, screen_width, band_height, colour);
    }
    canvas.disc(64, 52, 19, mix(palette["sky"], palette["sun"], 45));
    canvas.disc(64, 52, 14, palette["sun"]);
  }

  void cloud(int start, int y, int frames_per_pixel) const {
    const int x = (start + world.frame() / frames_per_pixel) % (screen_width + 60) - 30;
    for (const auto &[drop, colour] :
         {std::pair(2, mix(palette["cloud"], palette["sky"], 30)), {0, palette["cloud"]}}) {
      canvas.disc(x - 13, y + drop + 2, 6, colour);
      canvas.disc(x - 2, y + drop - 2, 10, colour);
      canvas.disc(x + 11, y + drop + 1, 7, colour);
      canvas.rectangle(x - 13, y + drop + 2, 24, 6, colour);
    }
  }

  void hills(int top, double wavelength, Colour colour) const {
    for (int x = 0; x < screen_width; ++x) {
      const int y = top + static_cast<int>(14 * std::sin(x / wavelength) + 6 * std::sin(2.3 * x / wavelength + top));
      canvas.rectangle(x, y, 1, screen_height, colour);
    }
  }

  void ground(int x, int y, bool is_surface) const {
    canvas.rectangle(x, y, tile_size, tile_size, palette["earth"]);
    const int scatter = (x * 7 + y * 13 + x * y / 5) / tile_size;
    canvas.rectangle(x + scatter % 9, y + 8 + scatter % 3, 3, 2, shaded("earth", 22));
    canvas.rectangle(x + scatter * 5 % 11, y + 1 + scatter % 4, 2, 1, lit("earth", 20));
    if (!is_surface) return;
    for (int tuft = 0; tuft < tile_size; tuft += 4) canvas.rectangle(x + tuft, y + 3, 3, 2, shaded("grass", 25));
    canvas.rectangle(x, y, tile_size, 3, palette["grass"]);
    canvas.rectangle(x, y, tile_size, 1, lit("grass", 35));
  }

  void plank(int x, int y) const {
    canvas.rectangle(x, y, tile_size, tile_size, shaded("wood", 45));
    canvas.rectangle(x, y, tile_size - 1, tile_size - 1, palette["wood"]);
    canvas.rectangle(x, y, tile_size - 1, 1, lit("wood", 40));
    for (const int groove : {3, 7}) canvas.rectangle(x, y + groove, tile_size - 1, 1, shaded("wood", 18));
  }

  void water(int x, int y, bool is_surface) const {
    for (int column = x; column < x + tile_size; ++column) {
      const int dip = is_surface ? static_cast<int>(3.5 + 1.4 * std::sin(column / 3.0 + world.frame() / 10.0)) : 0;
      canvas.rectangle(column, y + dip, 1, tile_size - dip, palette["water"]);
      if (is_surface) canvas.rectangle(column, y + dip, 1, 1, lit("water", 70));
    }
  }

  void spikes(int x, int y) const {
    for (int column = 0; column < tile_size; ++column) {
      const bool rising = column % 6 < 3;
      const int height = 2 + 3 * (rising ? column % 6 : 5 - column % 6);
      canvas.rectangle(x + column, y + tile_size - height, 1, height, shaded("metal", rising ? 0 : 50));
    }
  }

  void coin(int x, int y) const {
    const int bob = static_cast<int>(std::lround(std::sin(world.frame() / 12.0 + x)));
    canvas.disc(x + 6, y + 6 + bob, 5, shaded("coin", 35));
    canvas.disc(x + 6, y + 6 + bob, 4, palette["coin"]);
    canvas.rectangle(x + 4, y + 4 + bob, 1, 4, lit("coin", 75));
  }

  void flag(int x, int y) const {
    canvas.rectangle(x + 2, y - 14, 2, 14 + tile_size, palette["metal"]);
    canvas.disc(x + 3, y - 15, 2, palette["coin"]);
    for (int column = 0; column < 13; ++column) {
      const int ripple = static_cast<int>(std::lround(std::sin(column / 2.5 - world.frame() / 8.0) * column / 10));
      canvas.rectangle(x + 4 + column, y - 13 + column / 3 + ripple, 1, 10 - column / 3 * 2, palette["hero"]);
    }
  }

  void tree(int x, int y) const {
    canvas.rectangle(x + 4, y - 2, 4, 2 + tile_size, shaded("earth", 25));
    for (const int side : {0, 12}) canvas.disc(x + side, y - 3, 6, shaded("leaves", 20));
    canvas.disc(x + 6, y - 8, 9, palette["leaves"]);
    canvas.disc(x + 3, y - 11, 4, lit("leaves", 18));
  }

  void tile(Cell cell, Tile kind) const {
    const int x = cell.column * tile_size, y = cell.row * tile_size;
    const bool is_surface = world.level().at({cell.column, cell.row - 1}) != kind;
    switch (kind) {
    case Tile::ground:
      return ground(x, y, is_surface);
    case Tile::plank:
      return plank(x, y);
    case Tile::water:
      return water(x, y, is_surface);
    case Tile::spikes:
      return spikes(x, y);
    case Tile::coin:
      return coin(x, y);
    case Tile::flag:
      return flag(x, y);
    case Tile::tree:
      return tree(x, y);
    case Tile::flower:
      return sprite(x + 2, y + 6, flower);
    default:
      return;
    }
  }

  void hero() const {
    const Hero &hero = world.hero();
    const int x = static_cast<int>(hero.x), y = static_cast<int>(hero.y);
    const bool striding = !hero.on_ground || (hero.running && world.frame() / 6 % 2 == 0);
    sprite(x, y, hero_body, hero.faces_left);
    sprite(x, y + static_cast<int>(hero_body.size()), striding ? legs_apart : legs_together, hero.faces_left);
  }
};

} // namespace

void draw_scene(Canvas &canvas, const World &world, const Palette &palette) {
  const Scene scene{canvas, world, palette};
  scene.sky();
  scene.cloud(160, 44, 14);
  scene.cloud(340, 36, 20);
  scene.cloud(60, 92, 26);
  scene.hills(128, 37, mix(palette["hills"], palette["horizon"], 55));
  scene.hills(160, 26, palette["hills"]);
  world.level().for_each([&](Cell cell, Tile kind) { scene.tile(cell, kind); });
  if (world.loaded()) scene.hero();
}
