#include <gtest/gtest.h>
#include <mcp_listen.hpp>

int main(int argc, char **argv) {
  setenv("HOST_SECRET", "for the host only", 1); // Before there are threads to read the environment.
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  // With the library's threads gone, LeakSanitizer finds whatever they alone still pointed at.
  return mcp::shutdown() ? status : EXIT_FAILURE;
}
