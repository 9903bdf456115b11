#include "hud.hpp"

namespace hud {
namespace {

constexpr Colour dark = 0x22233b, white = 0xffffff;
constexpr int margin = 5;

int width_of(std::string_view text) { return static_cast<int>(text.size()) * Canvas::letter_width; }

void bar(Canvas &canvas, int index, std::string_view text, Colour colour) {
  canvas.rectangle(0, index * bar_height, screen_width, bar_height, colour);
  canvas.text(margin, index * bar_height + 3, text, white);
}

void headline(Canvas &canvas, std::string_view text) {
  constexpr int scale = 4, y = 70;
  const int x = (screen_width - width_of(text) * scale) / 2;
  canvas.text(x + 2, y + 2, text, dark, scale);
  canvas.text(x, y, text, white, scale);
}

std::pair<std::string_view, Colour> describe(Link link) {
  if (link == Link::live) return {"live", live};
  if (link == Link::offline) return {"offline", offline};
  return {"connecting", warning};
}

} // namespace

void draw(Canvas &canvas, const World &world, const Status &status) {
  const int all_coins = world.coins() + world.level().count(Tile::coin);
  bar(canvas, 0, "hot hop    coins " + std::to_string(world.coins()) + "/" + std::to_string(all_coins), dark);

  const auto [label, colour] = describe(status.link);
  canvas.text(lamp_x - margin - width_of(label), 3, label, colour);
  canvas.disc(lamp_x, lamp_y, 3, colour);

  int bars = 1;
  if (status.link == Link::offline) bar(canvas, bars++, status.outage, offline);
  for (const auto &[uri, problem] : status.problems) bar(canvas, bars++, uri + " - " + problem, warning);

  if (!world.loaded()) headline(canvas, "loading");
  if (world.won()) headline(canvas, "you win!");
}

} // namespace hud
