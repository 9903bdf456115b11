// The game's colours, by name.
#pragma once

#include <cstdint>
#include <map>
#include <sstream>
#include <string>

using Colour = std::uint32_t; // 0xRRGGBB

class Palette {
public:
  Palette() = default;

  /// Reads lines such as "sky 4aa3e8", and skips any others.
  explicit Palette(std::string_view text) {
    std::istringstream lines{std::string(text)};
    for (std::string line; std::getline(lines, line);) {
      std::string name;
      Colour colour;
      if (std::istringstream(line) >> name >> std::hex >> colour) colours_[name] = colour;
    }
  }

  /// Grey if the palette does not name it.
  Colour operator[](std::string_view name) const {
    const auto found = colours_.find(name);
    return found == colours_.end() ? 0x808080 : found->second;
  }

private:
  std::map<std::string, Colour, std::less<>> colours_;
};
