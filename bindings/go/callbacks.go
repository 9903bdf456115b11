package mcplisten

// #include <stdlib.h>
// #include "callbacks.h"
import "C"

import (
	"context"
	"sync"
	"unsafe"
)

// The functions that the library calls. All but onLog may run on its I/O thread, so they only pass things on.
var (
	onResult   = C.mcp_result_fn(C.mcplistenOnResult)
	onListen   = C.mcp_listen_fn(C.mcplistenOnListen)
	onProgress = C.mcp_progress_fn(C.mcplistenOnProgress)
	onDone     = C.mcp_done_fn(C.mcplistenOnDone)
	onTask     = C.mcp_task_fn(C.mcplistenOnTask)
	onPrompt   = C.mcp_sign_in_fn(C.mcplistenOnPrompt)
	onReplyEnd = C.mcp_reply_end_fn(C.mcplistenOnReplyEnd)
	onWake     = C.mcp_wake_fn(C.mcplistenOnWake)
	onLog      = C.mcp_log_fn(C.mcplistenOnLog)
	onToken    = C.mcp_token_fn(C.mcplistenOnToken)
	onInput    = C.mcp_input_fn(C.mcplistenOnInput)
	onClose    = C.mcp_close_fn(C.mcplistenOnClose)
)

// users maps each `user` pointer that the library holds to its Go value, which C may not keep.
var users sync.Map

func register(value any) unsafe.Pointer {
	user := C.malloc(1)
	users.Store(user, value)
	return user
}

func lookUp[T any](user unsafe.Pointer) *T {
	value, _ := users.Load(user)
	return value.(*T)
}

func release(user unsafe.Pointer) {
	users.Delete(user)
	C.free(user)
}

func goString(text *C.const_char) string { return C.GoString((*C.char)(text)) }

//export mcplistenOnResult
func mcplistenOnResult(user unsafe.Pointer, _ C.mcp_status, result *C.const_result, err *C.const_error) {
	answered := answer{err: copyError(err)}
	if result != nil {
		answered.result = C.mcp_result_retain(result)
	}
	lookUp[call](user).finish(answered)
}

//export mcplistenOnListen
func mcplistenOnListen(user unsafe.Pointer, status C.mcp_status, sub *C.const_sub, err *C.const_error) {
	answered := answer{err: copyError(err)}
	if status == C.MCP_OK {
		answered.sub = *sub
	}
	lookUp[call](user).finish(answered)
}

//export mcplistenOnProgress
func mcplistenOnProgress(user unsafe.Pointer, done, total C.double, message *C.const_char) {
	lookUp[call](user).progress.offer(Progress{float64(done), float64(total), goString(message)})
}

//export mcplistenOnDone
func mcplistenOnDone(user unsafe.Pointer, _ C.mcp_status, err *C.const_error) {
	lookUp[call](user).finish(answer{err: copyError(err)})
}

//export mcplistenOnTask
func mcplistenOnTask(user unsafe.Pointer, id, status, message *C.const_char) {
	lookUp[call](user).tasks.offer(Task{goString(id), goString(status), goString(message)})
}

//export mcplistenOnPrompt
func mcplistenOnPrompt(user unsafe.Pointer, url, userCode *C.const_char) {
	lookUp[call](user).prompts.offer(SignInPrompt{goString(url), goString(userCode)})
}

//export mcplistenOnReplyEnd
func mcplistenOnReplyEnd(user unsafe.Pointer, _ C.bool) {
	(*lookUp[context.CancelFunc](user))()
	release(user)
}

//export mcplistenOnWake
func mcplistenOnWake(user unsafe.Pointer) {
	lookUp[Subscription](user).wake()
}

//export mcplistenOnLog
func mcplistenOnLog(user unsafe.Pointer, level C.mcp_log_level, line *C.const_char) {
	lookUp[host](user).log(level, goString(line))
}

//export mcplistenOnToken
func mcplistenOnToken(user unsafe.Pointer, challenge *C.const_char, reply C.mcp_reply) {
	request := TokenRequest{Refused: challenge != nil, Challenge: goString(challenge)}
	go lookUp[host](user).giveToken(questionContext(reply), request, reply)
}

//export mcplistenOnInput
func mcplistenOnInput(user unsafe.Pointer, method, params *C.const_char, reply C.mcp_reply) {
	request := InputRequest{Method: goString(method), Params: copyJSON((*C.char)(params))}
	go lookUp[host](user).giveInput(questionContext(reply), request, reply)
}

//export mcplistenOnClose
func mcplistenOnClose(user unsafe.Pointer) {
	lookUp[host](user).end()
	release(user)
}
