// A screen's worth of pixels, and the few ways in which the game draws on them.
#pragma once

#include "level.hpp"
#include "palette.hpp"

#include <vector>

/// `from`, moved `percent` of the way to `to`.
Colour mix(Colour from, Colour to, int percent);

/// Whatever falls outside it is left out.
class Canvas {
public:
  static constexpr int letter_width = 4;

  void rectangle(int x, int y, int width, int height, Colour colour);
  void disc(int x, int y, int radius, Colour colour);
  /// In capitals, five pixels high.
  void text(int x, int y, std::string_view text, Colour colour, int scale = 1);

  Colour at(int x, int y) const { return pixels_[y * screen_width + x]; }
  const Colour *pixels() const { return pixels_.data(); }

private:
  std::vector<Colour> pixels_ = std::vector<Colour>(screen_width * screen_height);
};
