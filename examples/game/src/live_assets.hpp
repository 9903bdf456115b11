// All that the game has to do with MCP: one fetching watch of a folder, and one poll a frame.
#pragma once

#include "palette.hpp"
#include "world.hpp"

#include <mcp_listen.hpp>

enum class Link { connecting, live, offline };

struct Status {
  Link link = Link::connecting;
  std::string outage;                          // why it is offline
  std::map<std::string, std::string> problems; // by URI: why the game still shows an earlier version
};

/// Keeps a world's level and a palette as the server has them.
class LiveAssets {
public:
  LiveAssets(const std::string &url, World &world, Palette &palette);
  LiveAssets(LiveAssets &&) = delete; // Its callbacks hold `this`.

  /// Applies what has arrived since the last frame, on this thread, without waiting.
  void update() { client_.poll().value(); }
  const Status &status() const { return status_; }

private:
  void apply(const mcp::Event &event);
  void reload(const std::string &uri, std::string_view text);
  void unload(const std::string &uri);
  void mix_palette();
  void go_offline(const char *reason);

  World &world_;
  Palette &palette_;
  Status status_;
  std::map<std::string, std::string> colour_files_; // by URI; a later one's colours win
  // Last, so that they close first: the watch's last callback runs inside its destructor.
  mcp::Client client_;
  mcp::Watch watch_;
};
