/* Callbacks that record their calls. Each fails the case at once if it is called against its contract. */
#ifndef RECORDERS_H
#define RECORDERS_H
#include "board.h"

/* The calls of an mcp_event_fn. */
typedef struct listener listener;
/* What a listener does about an event. It returns what the callback is to return. */
typedef bool (*reaction)(listener *self);
struct listener {
  mcp_client client;
  mcp_sub sub;
  reaction react;      /* NULL: carry on */
  atomic_int started;  /* calls with an event that have begun */
  atomic_int events;   /* and that have finished */
  atomic_bool running, released, had_last_call;
  atomic_int ending; /* the status of the last call */
  atomic_int thread; /* of the latest call */
};
bool record_event(void *user, mcp_status status, const mcp_event *event, const mcp_error *error);
/* Makes `self` the callback of a subscription, or of a new one to the board. */
void attach(listener *self, mcp_client client, mcp_sub sub, reaction react);
void follow(listener *self, mcp_client client, reaction react);
/* Also makes a change, and waits until the reaction to it has begun. */
void follow_into_callback(listener *self, mcp_client client, reaction react);
void await_last_call(listener *self, mcp_status ending);
bool block_until_released(listener *self);

/* The one call of a twin's callback. */
typedef struct answer {
  void (*react)(struct answer *self); /* may be NULL */
  atomic_bool called;
  mcp_status status;
  pid_t thread;
  mcp_result *result;
  mcp_sub sub;
} answer;
void record_result(void *user, mcp_status status, const mcp_result *result, const mcp_error *error);
void record_listen(void *user, mcp_status status, const mcp_sub *sub, const mcp_error *error);
void await_answer(mcp_client client, answer *self, mcp_status status);

/* An mcp_wake_fn or mcp_close_fn whose `user` is an atomic_int. */
void count_call(void *counter);
/* Checks that a callback ran on the thread that the variant's mode promises. */
void check_callback_thread(pid_t thread);
#endif
