// The game with no display, against its own server. ASSETS, FOLDER_SERVER and GAME are paths, given by the build.
#include "game.hpp"
#include "process.hpp"

#include <SDL.h>
#include <gtest/gtest.h>

#include <thread>

namespace {

using namespace std::chrono_literals;

constexpr Colour day_sky = 0x4aa3e8, night_sky = 0x10142e, wood = 0xd9a05b, earth = 0x9a6240;

struct Point {
  int x, y;
};
constexpr Point top_of_sky{2, 14}, lamp{hud::lamp_x, hud::lamp_y}, notice = top_of_sky;

constexpr Point middle_of(Cell cell) { return {cell.column * tile_size + 6, cell.row * tile_size + 6}; }

/// A level with `row` standing on a floor, and air above.
std::string level_with(const std::string &row) {
  return std::string(rows - 2, '\n') + row + '\n' + std::string(columns, '#');
}

template <class Condition> bool eventually(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(5ms)) {
    if (condition()) return true;
  }
  return false;
}

struct Assets : Folder {
  Assets() { std::filesystem::copy(ASSETS, path()); }
};

struct Served : testing::Test {
  Assets assets;
  HttpServer server{{FOLDER_SERVER, assets.path()}};
};

struct Playing : Served {
  Game game{server.url()};

  Colour pixel(Point point, Controls controls = {}) { return game.frame(controls).at(point.x, point.y); }
  bool comes_to_show(Point point, Colour colour) {
    return eventually([&] { return pixel(point) == colour; });
  }
  void SetUp() override { ASSERT_TRUE(comes_to_show(lamp, hud::live)); }
};

} // namespace

TEST_F(Playing, saving_a_file_changes_the_running_game) {
  const Point beside_start = middle_of({5, rows - 2});
  EXPECT_EQ(pixel(top_of_sky), day_sky);
  EXPECT_EQ(pixel(beside_start), earth);

  assets.save("level.txt", level_with("@....="));
  EXPECT_TRUE(comes_to_show(beside_start, wood));
  assets.save("colours.txt", "sky 10142e\n");
  EXPECT_TRUE(comes_to_show(top_of_sky, night_sky));
}

TEST_F(Playing, a_new_file_appears_in_the_running_game_and_goes_with_its_deletion) {
  assets.save("night.txt", "sky 10142e\n");
  EXPECT_TRUE(comes_to_show(top_of_sky, night_sky));
  std::filesystem::remove(assets.path() / "night.txt");
  EXPECT_TRUE(comes_to_show(top_of_sky, day_sky));
}

TEST_F(Playing, it_shows_an_outage_and_catches_up_afterwards) {
  ASSERT_TRUE(eventually([&] { return game.frame({false, true, true}), game.world().coins() > 0; }));
  server.kill();
  EXPECT_TRUE(comes_to_show(lamp, hud::offline));
  EXPECT_EQ(pixel(notice), hud::offline);

  assets.save("colours.txt", "sky 10142e\n");
  server.start();
  EXPECT_TRUE(comes_to_show(lamp, hud::live));
  EXPECT_EQ(pixel(top_of_sky), night_sky);
  EXPECT_GT(game.world().coins(), 0) << "the level did not change, so it must not be reloaded";
}

TEST_F(Playing, a_missing_or_broken_level_is_reported_while_the_last_one_stays) {
  const auto expect_reported_until_mended = [&] {
    EXPECT_TRUE(comes_to_show(notice, hud::warning));
    EXPECT_EQ(game.world().level().count(Tile::start), 1);
    assets.save("level.txt", level_with("@"));
    EXPECT_TRUE(comes_to_show(notice, day_sky));
  };
  std::filesystem::remove(assets.path() / "level.txt");
  expect_reported_until_mended();
  assets.save("level.txt", "nowhere to start");
  expect_reported_until_mended();
}

TEST(Rules, the_flag_wins_once_every_coin_is_taken) {
  const auto runs_to_a_win = [](const std::string &row) {
    World world;
    world.load(Level::parse(level_with(row)).value());
    for (int frame = 0; frame < 200; ++frame) world.step({false, true, false});
    return world.won();
  };
  EXPECT_TRUE(runs_to_a_win("@.o.F"));
  EXPECT_FALSE(runs_to_a_win("o.@.F"));
  EXPECT_FALSE(runs_to_a_win("@.^.F"));
  EXPECT_FALSE(runs_to_a_win("@.#.F"));
}

TEST_F(Served, the_program_draws_the_level_in_its_window_and_quits_when_asked) {
  // With this setting, SDL's dummy driver saves each frame that is presented into the working directory.
  const Folder frames;
  Process program(
      {"env", "-C", frames.path(), "SDL_VIDEODRIVER=dummy", "SDL_VIDEO_DUMMY_SAVE_FRAMES=1", GAME, server.url()});

  const auto shows_sky = [](const std::filesystem::path &file) {
    SDL_Surface *frame = SDL_LoadBMP(file.c_str());
    if (!frame) return false; // It is still being written.
    std::filesystem::remove(file);
    const int zoom = frame->w / screen_width;
    const auto *row = static_cast<const Uint8 *>(frame->pixels) + zoom * top_of_sky.y * frame->pitch;
    Colour colour = 0;
    SDL_ConvertPixels(1, 1, frame->format->format, row, frame->pitch, SDL_PIXELFORMAT_RGB888, &colour, sizeof colour);
    SDL_FreeSurface(frame);
    return (colour & 0xffffff) == day_sky;
  };
  EXPECT_TRUE(
      eventually([&] { return std::any_of(std::filesystem::directory_iterator(frames.path()), {}, shows_sky); }));
  EXPECT_EQ(program.stop(SIGTERM), 0);
}
