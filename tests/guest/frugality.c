/* What the library asks of libc and the kernel, counted. */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

#include "support/recorders.h"

void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size), *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static _Thread_local int allocations;
static atomic_int watched_thread, allocations_on_watched_thread;

static void *counted(void *memory) {
  allocations++;
  if (watched_thread && watched_thread == gettid()) allocations_on_watched_thread++;
  return memory;
}

void *malloc(size_t size) { return counted(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return counted(__libc_calloc(count, size)); }
void *realloc(void *old, size_t size) { return counted(__libc_realloc(old, size)); }
int posix_memalign(void **memory, size_t alignment, size_t size) {
  return (*memory = counted(__libc_memalign(alignment, size))) ? 0 : ENOMEM;
}

static atomic_int exit_handlers;

/* What atexit and C++ destructors of statics come down to. */
int __cxa_atexit(void (*handler)(void *), void *argument, void *library) {
  (void)handler, (void)argument, (void)library;
  exit_handlers++;
  return 0;
}

static atomic_int system_calls;

static void count_system_call(int number) {
  (void)number;
  system_calls++;
}

/* From here on this thread's system calls are counted and not made. It can only exit. */
static void trap_system_calls(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  signal(SIGSYS, count_system_call);
  filter_system_calls(rules, COUNT(rules));
}

enum { FRAMES = 10000 };
static listener heard;
static mcp_sub pulled;
static int empty_answers, allocations_in_frames;

static void allocate_once(void) {
  void *volatile memory = malloc(1);
  free(memory);
}

static void run_empty_frames(void *unused) {
  (void)unused;
  allocate_once(); /* A thread's first allocation makes system calls. */
  trap_system_calls();
  allocations = 0;
  for (int frame = 0; frame < FRAMES; frame++) {
    mcp_event *event;
    mcp_error *error;
    empty_answers += mcp_client_poll(heard.client, 0, 0, &error) == MCP_TIMEOUT;
    empty_answers += mcp_client_poll_budget(heard.client, 1000, 0, &error) == MCP_TIMEOUT;
    empty_answers += mcp_sub_next(pulled, 0, &event, &error) == MCP_TIMEOUT;
  }
  /* One of each, to show that they are counted. */
  getppid();
  allocate_once();
  allocations_in_frames = allocations;
  syscall(SYS_exit, 0);
}

static bool io_thread_is_asleep(void) {
  return strstr(file_text("/proc/self/task/%d/status", io_thread()), "(sleeping)");
}

TEST_EACH(an_empty_poll_and_an_empty_next_make_no_system_call_and_allocate_nothing, "pump") {
  follow(&heard, open_board(), NULL);
  pulled = listen_to_board(heard.client);
  CHECK_THAT(mcp_client_fd(heard.client), >=, 0);
  check_still_following(heard.client, pulled);
  AWAIT(heard.client, heard.events == 1);
  EVENTUALLY(io_thread_is_asleep());

  background game;
  start(&game, run_empty_frames, NULL);
  pthread_join(game.handle, NULL);
  CHECK_EQ(empty_answers, 3 * FRAMES);
  CHECK_EQ(system_calls, 1);
  CHECK_EQ(allocations_in_frames, 1);
}

TEST_EACH(no_exit_handler_is_registered, BOTH_TRANSPORTS) {
  follow_into_callback(&heard, open_board(), NULL);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  CHECK_EQ(exit_handlers, 0);
}

/* Puts this many blocks in front of the content of each tool result. */
#define BLOCKS 50000
#define QUOTED(number) #number
#define INFLATE(count)                                                                             \
  "yes '{\"type\":\"text\",\"text\":\"a\\\\n\"},' | head -n " QUOTED(count) " | tr -d '\\n' | "    \
  "{ printf 's/\"content\":\\\\[/&'; cat; echo /; } > inflate.sed; \"$0\" | sed -u -f inflate.sed"

TEST_EACH(a_large_result_is_not_decoded_on_the_io_thread, "blocking", "twin") {
  mcp_client client = open_script(INFLATE(BLOCKS));
  CHECK_OK(read_board(client));
  watched_thread = io_thread();
  static answer large;
  const char *arguments = "{\"task\":\"design\",\"board\":\"sprint\"}";
  if (variant_is("twin")) {
    CHECK_OK(mcp_call_tool_cb(client, "complete_task", arguments, NULL, record_result, &large, NULL));
    await_answer(client, &large, MCP_OK);
  } else {
    CHECK_OK(mcp_call_tool(client, "complete_task", arguments, NULL, &large.result, NULL));
  }
  CHECK_THAT(large.result->count, >=, BLOCKS);
  /* Decoding allocates for each block. */
  CHECK_THAT(allocations_on_watched_thread, >, 0);
  CHECK_THAT(allocations_on_watched_thread, <, BLOCKS / 10);
}
