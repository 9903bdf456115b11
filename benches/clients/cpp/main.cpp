// The `burst` and `distinct` workloads of benches/README.md on the C++ binding.
#include <mcp_listen.hpp>

#include <charconv>
#include <cstdio>
#include <ctime>
#include <iostream>

namespace {

constexpr int calls = 1'000'000;

std::int64_t cpu_ns() {
  timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

double call_ns() {
  const auto start = cpu_ns();
  for (int call = 0; call < calls; call++)
    if (mcp::version().empty()) throw std::runtime_error("the library has no version");
  return static_cast<double>(cpu_ns() - start) / calls;
}

mcp::Filter filter(int count) {
  mcp::Filter filter;
  for (int index = 0; index < count; index++) {
    char uri[48];
    std::snprintf(uri, sizeof uri, "file:///project/assets/%06d", index);
    filter.uris.emplace_back(uri);
  }
  return filter;
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 5) throw std::invalid_argument("usage: bench-cpp TARGET WORKLOAD COUNT ARGUMENT");
  const std::string target = argv[1];
  const auto client =
      (target.find("://") != target.npos ? mcp::Client::http(target) : mcp::Client::stdio({target})).value();
  auto subscription = client.listen(filter(std::stoi(argv[3]))).value();

  std::vector<int> numbers;
  const auto start = cpu_ns();
  client.call_tool("play", argv[4]).value();
  for (const auto &event : subscription) {
    const auto uri = event->uri();
    std::from_chars(uri.data() + uri.rfind('/') + 1, uri.data() + uri.size(), numbers.emplace_back());
  }
  const auto spent = cpu_ns() - start;

  std::cout << R"({"cpu_ns":)" << spent << R"(,"call_ns":)" << call_ns() << R"(,"numbers":[)";
  for (std::size_t index = 0; index < numbers.size(); index++) std::cout << (index ? "," : "") << numbers[index];
  std::cout << "]}" << std::endl;
  while (std::cin.get() != EOF) {
  }
  std::cout << client.call_tool("report")->data() << std::endl;
}
