#include "live_assets.hpp"

namespace {

constexpr char folder[] = "folder://", level_uri[] = "folder://level.txt";

mcp::Client connect(const std::string &url) {
  mcp::ClientOptions options;
  options.name = "hot-hop";
  options.callbacks = mcp::Callbacks::pump;
  return mcp::Client::http(url, options).value();
}

mcp::Watch watch_assets(const mcp::Client &client) {
  mcp::WatchOptions options;
  options.fetch = true;
  options.skip_unchanged = true; // A reconnection must not put back the coins.
  options.max_backoff = std::chrono::seconds(2);
  options.prefixes = {folder};
  return client.watch({}, options).value();
}

} // namespace

LiveAssets::LiveAssets(const std::string &url, World &world, Palette &palette)
    : world_(world), palette_(palette), client_(connect(url)), watch_(watch_assets(client_)) {
  const auto on_event = [this](const mcp::Event &event) { apply(event); };
  const auto on_end = [this](const std::optional<mcp::Error> &error) { go_offline(error ? error->what() : "ended"); };
  watch_.for_each_async(on_event, on_end).value();
}

void LiveAssets::apply(const mcp::Event &event) {
  switch (event.kind()) {
  case mcp::EventKind::resource_updated:
    if (event.result()) {
      reload(std::string(event.uri()), event.result()->data());
    } else {
      status_.problems[std::string(event.uri())] = event.error()->what();
    }
    break;
  case mcp::EventKind::resource_removed:
    unload(std::string(event.uri()));
    break;
  case mcp::EventKind::synced:
    status_.link = Link::live;
    break;
  case mcp::EventKind::offline:
    go_offline(event.error()->what());
    break;
  default:
    break;
  }
}

void LiveAssets::reload(const std::string &uri, std::string_view text) {
  status_.problems.erase(uri);
  if (uri != level_uri) {
    colour_files_[uri] = text;
    mix_palette();
  } else if (const auto level = Level::parse(text)) {
    world_.load(*level);
  } else {
    status_.problems[uri] = "the level has no start";
  }
}

void LiveAssets::unload(const std::string &uri) {
  status_.problems.erase(uri);
  if (uri == level_uri) status_.problems[uri] = "the level is gone";
  colour_files_.erase(uri);
  mix_palette();
}

void LiveAssets::mix_palette() {
  std::string lines;
  for (const auto &[uri, text] : colour_files_) lines += text + '\n';
  palette_ = Palette(lines);
}

void LiveAssets::go_offline(const char *reason) {
  status_.link = Link::offline;
  status_.outage = reason;
}
