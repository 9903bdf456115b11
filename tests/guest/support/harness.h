/* Declares cases and checks. harness.c holds main().
 *
 * Each case runs in a process and an empty folder of its own. It passes if it returns and has printed nothing, so every
 * case also shows that the library is silent. Arguments choose the cases whose names contain one of them.
 */
#ifndef HARNESS_H
#define HARNESS_H
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Longer than anything takes on a busy machine. It is only ever used up by a failing case. */
#define PATIENCE_MS 60000

/* A case that runs once for each of the variants named. */
#define TEST_EACH(name, ...)                                    \
  static void name(void);                                       \
  __attribute__((constructor)) static void add_##name(void) {   \
    static const char *const variants[] = {__VA_ARGS__, NULL};  \
    add_cases(#name, name, variants);                           \
  }                                                             \
  static void name(void)
#define TEST(name) TEST_EACH(name, "")

#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("not true: %s", #condition))
#define CHECK_THAT(left, relation, right)                                                      \
  do {                                                                                         \
    long long left_value = (long long)(left), right_value = (long long)(right);                \
    if (!(left_value relation right_value))                                                    \
      FAIL("not true: %s %s %s (%lld and %lld)", #left, #relation, #right, left_value, right_value); \
  } while (0)
#define CHECK_EQ(left, right) CHECK_THAT(left, ==, right)
#define CHECK_CONTAINS(text, part) (strstr(text, part) ? (void)0 : FAIL("no \"%s\" in \"%s\"", part, text))
#define CHECK_LACKS(text, part) (strstr(text, part) ? FAIL("\"%s\" is in \"%s\"", part, text) : (void)0)

/* Waits for a condition that another thread or process brings about. */
#define EVENTUALLY(condition)                                            \
  for (int64_t give_up_at = now_ms() + PATIENCE_MS; !(condition); pause_ms(1)) \
    if (now_ms() > give_up_at) FAIL("never came true: %s", #condition)

void add_cases(const char *name, void (*run)(void), const char *const *variants);
/* Whether the name of the running variant contains `word`. */
bool variant_is(const char *word);
__attribute__((noreturn, format(printf, 3, 4))) void fail_at(const char *file, int line, const char *format, ...);
int64_t now_ms(void);
void pause_ms(int milliseconds);
/* Runs `body` in a fork of this process, which then exits normally. */
pid_t fork_to(void (*body)(void));
/* Waits for a child, and gives its wait status: 0 if it went well. */
int wait_for(pid_t child);
#endif
