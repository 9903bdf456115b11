/* An editor that hot-reloads plugins. It does not link the library itself. PLUGIN_FOLDER comes from the build. */
#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>

#include "../support/process.h"
#include "../support/server.h"
#include "plugin.h"

#define EVERY_WAY "shared", "shared http", "static", "static http"

enum { RELOADS = 200, WARM_UP = 20 };

typedef struct loaded {
  void *handle;
  const plugin_api *api;
  const char *path;
} loaded;

static loaded load(const char *path, const char *url) {
  void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!handle) FAIL("%s", dlerror());
  loaded plugin = {handle, dlsym(handle, "plugin"), path};
  CHECK(plugin.api->start(url));
  CHECK(plugin.api->see_a_change());
  return plugin;
}

static void unload(loaded plugin) {
  CHECK_THAT(mapping_count(plugin.path), >, 0);
  CHECK(plugin.api->stop());
  CHECK_EQ(dlclose(plugin.handle), 0);
  CHECK_EQ(mapping_count(plugin.path), 0);
}

static void reload(void *unused) {
  (void)unused;
  const char *path = variant_is("static") ? PLUGIN_FOLDER "/static.so" : PLUGIN_FOLDER "/shared.so";
  loaded plugin = load(path, variant_is("http") ? board_url() : NULL);
  if (variant_is("tls")) {
    /* The board does not speak TLS, but by the time that shows the library has set it up. */
    char url[128];
    snprintf(url, sizeof url, "https%s", strchr(board_url(), ':'));
    CHECK(plugin.api->try_the_rest(url));
  }
  unload(plugin);
}

static void reload_times(int count, footprint before) {
  while (count-- > 0) reload(NULL);
  await_footprint(before);
}

static long long heap_bytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return (long long)(heap.uordblks + heap.hblkhd);
}

TEST_EACH(threads_descriptors_and_memory_stay_flat_over_200_reloads, EVERY_WAY) {
  footprint before = current_footprint();
  reload_times(WARM_UP, before);
  long long warm_heap = heap_bytes();
  int warm_mappings = mapping_count("");
  reload_times(RELOADS, before);
  CHECK_THAT(heap_bytes() - warm_heap, <, 64 << 10);
  CHECK_THAT(mapping_count("") - warm_mappings, <, RELOADS / 2); /* glibc keeps some stacks and arenas. */
}

static int free_key_count(void) {
  pthread_key_t keys[PTHREAD_KEYS_MAX];
  int count = 0;
  while (count < PTHREAD_KEYS_MAX && pthread_key_create(&keys[count], NULL) == 0) count++;
  for (int i = 0; i < count; i++) pthread_key_delete(keys[i]);
  return count;
}

/* A process has 1024, and Rust's standard library aborts it when it cannot get one. */
TEST_EACH(reloads_use_up_no_thread_specific_keys, EVERY_WAY, "shared tls", "static tls") {
  footprint before = current_footprint();
  reload_times(1, before);
  int keys = free_key_count();
  reload_times(5, before);
  CHECK_EQ(free_key_count(), keys);
}

TEST_EACH(a_thread_that_used_the_plugin_may_exit_after_the_unload, EVERY_WAY, "static tls") {
  background user;
  start(&user, reload, NULL);
  finish(&user);
}

static void do_nothing(void) {}

TEST_EACH(the_editor_may_fork_after_the_unload, "shared", "static", "static tls") {
  reload(NULL);
  CHECK_EQ(wait_for(fork_to(do_nothing)), 0);
}

TEST_EACH(the_shared_library_stays_mapped_for_its_threads_to_end_in, "shared") {
  reload(NULL);
  CHECK_THAT(mapping_count("libmcp_listen.so"), >, 0);
}

TEST_EACH(a_second_plugin_is_undisturbed, "shared", "static") {
  loaded neighbour = load(PLUGIN_FOLDER "/neighbour.so", NULL);
  for (int i = 0; i < 20; i++) {
    reload(NULL);
    CHECK(neighbour.api->see_a_change());
  }
  unload(neighbour);
}
