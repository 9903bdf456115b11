/* Declares the Go functions that the library calls by the header's own types, so that the compiler checks them. */
#include <mcp_listen.h>

/* cgo has no other way to spell const. */
typedef const char const_char;
typedef const mcp_error const_error;
typedef const mcp_result const_result;
typedef const mcp_sub const_sub;

extern __typeof__(*(mcp_result_fn)0) mcplistenOnResult;
extern __typeof__(*(mcp_listen_fn)0) mcplistenOnListen;
extern __typeof__(*(mcp_progress_fn)0) mcplistenOnProgress;
extern __typeof__(*(mcp_done_fn)0) mcplistenOnDone;
extern __typeof__(*(mcp_task_fn)0) mcplistenOnTask;
extern __typeof__(*(mcp_sign_in_fn)0) mcplistenOnPrompt;
extern __typeof__(*(mcp_reply_end_fn)0) mcplistenOnReplyEnd;
extern __typeof__(*(mcp_wake_fn)0) mcplistenOnWake;
extern __typeof__(*(mcp_log_fn)0) mcplistenOnLog;
extern __typeof__(*(mcp_token_fn)0) mcplistenOnToken;
extern __typeof__(*(mcp_input_fn)0) mcplistenOnInput;
extern __typeof__(*(mcp_close_fn)0) mcplistenOnClose;
