//go:build unix

package mapped

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// prefetch starts reading the pages of some mapped bytes. Left to itself, the system would read them one fault at a time,
// and each with a hundred neighbours that a random order has no use for.
func prefetch(start unsafe.Pointer, length int) {
	inPage := int(uintptr(start) % uintptr(os.Getpagesize()))
	pages := unsafe.Slice((*byte)(unsafe.Add(start, -inPage)), inPage+length)
	_ = unix.Madvise(pages, unix.MADV_WILLNEED) // It is only advice.
}
