#include <mcp_listen.hpp>

#include <iostream>

// Usage: follow URI COMMAND...
// Prints a resource whenever it changes, also after the server has died and been started again.
int main(int argc, char **argv) try {
  if (argc < 3) throw std::invalid_argument("usage: follow URI COMMAND...");
  const auto client = mcp::Client::stdio({argv + 2, argv + argc}).value();

  mcp::WatchOptions options;
  options.fetch = true;
  for (const auto &event : client.watch({{argv[1]}}, options).value()) {
    if (event->result()) std::cout << event->result()->data() << std::endl;
    if (event->error()) std::cerr << event->error()->what() << std::endl;
  }
} catch (const std::exception &error) {
  std::cerr << error.what() << std::endl;
  return 1;
}
