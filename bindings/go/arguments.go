package mcplisten

// #include <mcp_listen.h>
import "C"

import (
	"encoding/json"
	"math"
	"runtime"
	"strings"
	"time"
	"unsafe"
)

// Forever, as a timeout, is none.
const Forever time.Duration = -1

// arguments keeps the memory of one call's arguments in place, and the reason if one of them has no form in C.
type arguments struct {
	pinner runtime.Pinner
	err    error
}

// call runs the function unless an argument was bad. The library copies its arguments, so they are let go at once.
func (a *arguments) call(function func(err **C.mcp_error)) error {
	defer a.pinner.Unpin()
	if a.err != nil {
		return a.err
	}
	var err *C.mcp_error
	function(&err)
	return takeError(err)
}

func (a *arguments) refuse(why string) {
	a.err = &Error{Message: why, kind: ErrInvalid}
}

func (a *arguments) text(text string) *C.char {
	if strings.ContainsRune(text, 0) {
		a.refuse("an argument holds a NUL byte")
	}
	return (*C.char)(unsafe.Pointer(pin(a, []byte(text+"\x00"))))
}

func (a *arguments) optionalText(text string) *C.char {
	if text == "" {
		return nil
	}
	return a.text(text)
}

// textOrNone is for an option to which C gives "" to turn it off.
func (a *arguments) textOrNone(text string, none bool) *C.char {
	if none {
		return a.text("")
	}
	return a.optionalText(text)
}

func (a *arguments) optionalJSON(value any) *C.char {
	encoded, err := json.Marshal(value)
	if err != nil {
		a.refuse(err.Error())
	}
	if string(encoded) == "null" {
		return nil
	}
	return a.text(string(encoded))
}

// texts gives an array that ends with NULL.
func (a *arguments) texts(texts []string) **C.char {
	pointers := make([]*C.char, len(texts)+1)
	for i, text := range texts {
		pointers[i] = a.text(text)
	}
	return pin(a, pointers)
}

// pair is the layout of every name and value in the header.
type pair = struct{ name, value *C.char }

func pairs[Pair ~pair](a *arguments, values map[string]string) *Pair {
	var list []Pair
	for name, value := range values {
		list = append(list, Pair{a.text(name), a.text(value)})
	}
	return pin(a, list)
}

func pin[T any](a *arguments, items []T) *T {
	if len(items) == 0 {
		return nil
	}
	a.pinner.Pin(&items[0])
	return &items[0]
}

// milliseconds rounds up, because zero would mean the default.
func milliseconds(duration time.Duration) C.int32_t {
	if duration < 0 {
		return C.MCP_FOREVER
	}
	return C.int32_t(min(math.Ceil(float64(duration)/float64(time.Millisecond)), math.MaxInt32))
}
