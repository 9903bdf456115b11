/* The fuzzer's check of the API, on the same series of calls every time. */
#include "../../fuzz/calls/calls.h"

#include "../guest/support/harness.h"

TEST(any_series_of_calls_keeps_the_headers_rules) {
  unsigned seed = 1;
  for (int series = 0; series < 300; series++) {
    uint8_t input[400];
    for (size_t i = 0; i < sizeof input; i++) input[i] = (uint8_t)rand_r(&seed);
    check_calls(input, sizeof input);
  }
  CHECK(calls_reached.results > 0 && calls_reached.events > 0);
  CHECK(calls_reached.replies > 0 && calls_reached.closed_handles > 0);
}
