package mesh

import (
	"math/bits"
	"sync"

	"google.golang.org/grpc/mem"
)

// mostPooled bounds the buffers that are used again. Larger messages are rare, and should not keep their memory.
const mostPooled = 64 << 20

// bufferPool keeps buffers by their capacity, a power of two. Unlike gRPC's own pools it does not clear them, which
// would cost as much as a copy: each is filled before it is read.
type bufferPool [bits.UintSize]sync.Pool

var buffers = new(bufferPool)

func pooled(length int) bool {
	return !mem.IsBelowBufferPoolingThreshold(length) && length <= mostPooled
}

func (p *bufferPool) Get(length int) *[]byte {
	if !pooled(length) {
		return new(make([]byte, length))
	}
	power := bits.Len(uint(length - 1))
	buffer, found := p[power].Get().(*[]byte)
	if !found {
		return new(make([]byte, length, 1<<power))
	}
	*buffer = (*buffer)[:length]
	return buffer
}

func (p *bufferPool) Put(buffer *[]byte) {
	if capacity := cap(*buffer); pooled(capacity) {
		p[bits.Len(uint(capacity))-1].Put(buffer)
	}
}

// Recycle offers the storage of a received message for a later one. The caller must be done with all of it.
func Recycle(message []byte) {
	if pooled(cap(message)) {
		buffers.Put(new(message))
	}
}
