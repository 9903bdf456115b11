// Package mallocstats lets the tests, which cannot use cgo themselves, see the C heap. It needs glibc.
package mallocstats

// #include <malloc.h>
import "C"

// InUse is the number of bytes that malloc has given out and not got back.
func InUse() int {
	stats := C.mallinfo2()
	return int(stats.uordblks + stats.hblkhd)
}
