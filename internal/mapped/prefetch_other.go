//go:build !unix

package mapped

import "unsafe"

func prefetch(unsafe.Pointer, int) {}
