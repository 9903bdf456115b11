package mcplisten

// #include <string.h>
// #include <mcp_listen.h>
import "C"

import (
	"bytes"
	"io"
	"runtime"
	"sync"
)

// heldResult keeps a result in the library's memory, for [Options.NoCopy]. No slice of that memory reaches the user,
// since the garbage collector could not know that it is still in use.
type heldResult struct {
	mutex   sync.RWMutex  // guards raw, and what it points to
	raw     *C.mcp_result // nil once released
	cleanup runtime.Cleanup
}

func hold(raw *C.mcp_result) *heldResult {
	held := &heldResult{raw: C.mcp_result_retain(raw)}
	held.cleanup = runtime.AddCleanup(held, func(raw *C.mcp_result) { C.mcp_result_free(raw) }, held.raw)
	return held
}

// heldBytes is a part of a held result.
type heldBytes struct {
	result *heldResult
	data   []byte
}

func (b *heldBytes) ReadAt(into []byte, offset int64) (int, error) {
	b.result.mutex.RLock()
	defer b.result.mutex.RUnlock()
	if b.result.raw == nil {
		return 0, &Error{Message: "the result has been released", kind: ErrInvalid}
	}
	return bytes.NewReader(b.data).ReadAt(into, offset)
}

// Open reads the item's text or blob, with or without [Options.NoCopy].
func (i Item) Open() *io.SectionReader {
	if i.held == nil {
		return io.NewSectionReader(bytes.NewReader(i.Data), 0, int64(len(i.Data)))
	}
	return io.NewSectionReader(i.held, 0, int64(len(i.held.data)))
}

// OpenJSON reads all that the server said, with or without [Options.NoCopy].
func (r *Result) OpenJSON() io.Reader {
	if r.held == nil {
		return bytes.NewReader(r.JSON)
	}
	r.held.mutex.RLock()
	defer r.held.mutex.RUnlock()
	json := &heldBytes{result: r.held}
	if text := C.mcp_result_json(r.held.raw); text != nil {
		json.data = view(text, C.strlen(text))
	}
	// With a length that is never 0, reading a released result fails and does not just end.
	return io.NewSectionReader(json, 0, max(int64(len(json.data)), 1))
}

// Release frees what [Options.NoCopy] has left in the library's memory, and later reads fail with [ErrInvalid]. The
// garbage collector would free it too, but does not know its size. Releasing again, or without NoCopy, is harmless.
func (r *Result) Release() {
	if r.held == nil {
		return
	}
	r.held.mutex.Lock()
	defer r.held.mutex.Unlock()
	r.held.cleanup.Stop()
	C.mcp_result_free(r.held.raw)
	r.held.raw = nil
}
