#include "canvas.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

namespace {

/// Five rows of three pixels: one octal digit a row, from the top.
unsigned glyph(char symbol) {
  constexpr std::string_view symbols = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:/.-!";
  constexpr unsigned glyphs[] = {025755, 065656, 034443, 065556, 074647, 074644, 034553, 055755, 072227, 011152, 055655,
                                 044447, 057755, 065555, 025552, 065644, 025563, 065655, 034216, 072222, 055557, 055552,
                                 055775, 055255, 055222, 071247, 075557, 026227, 061247, 061216, 055711, 074616, 034757,
                                 071222, 075757, 075716, 002020, 011244, 000002, 000700, 022202};
  static_assert(std::size(glyphs) == symbols.size());
  const auto index = symbols.find(static_cast<char>(std::toupper(static_cast<unsigned char>(symbol))));
  return index == symbols.npos ? 0 : glyphs[index];
}

} // namespace

Colour mix(Colour from, Colour to, int percent) {
  Colour mixed = 0;
  for (const int shift : {0, 8, 16}) {
    mixed |= ((from >> shift & 255) * (100 - percent) + (to >> shift & 255) * percent) / 100 << shift;
  }
  return mixed;
}

void Canvas::rectangle(int x, int y, int width, int height, Colour colour) {
  const int left = std::clamp(x, 0, screen_width), right = std::clamp(x + width, left, screen_width);
  for (int row = std::max(y, 0); row < std::min(y + height, screen_height); ++row) {
    std::fill_n(pixels_.begin() + row * screen_width + left, right - left, colour);
  }
}

void Canvas::disc(int x, int y, int radius, Colour colour) {
  for (int row = -radius; row < radius; ++row) {
    const int half = static_cast<int>(std::lround(std::sqrt(radius * radius - (row + 0.5) * (row + 0.5))));
    rectangle(x - half, y + row, 2 * half, 1, colour);
  }
}

void Canvas::text(int x, int y, std::string_view text, Colour colour, int scale) {
  for (const char symbol : text) {
    const unsigned bits = glyph(symbol);
    for (int pixel = 0; pixel < 15; ++pixel) {
      if (bits >> (14 - pixel) & 1) rectangle(x + pixel % 3 * scale, y + pixel / 3 * scale, scale, scale, colour);
    }
    x += letter_width * scale;
  }
}
