package mesh

import (
	"encoding/binary"
	"fmt"

	"google.golang.org/grpc/mem"
)

// frameKind says whether a frame is a chunk of a message, or a step in closing a link.
type frameKind uint8

const (
	firstChunk frameKind = iota + 1
	nextChunk
	goodbye  // The sender has no more messages.
	farewell // Everything before the goodbye was delivered.
	heartbeat
)

const (
	// A frame's head is its kind, its sequence and its size, in little-endian order. The chunk follows.
	headBytes     = 1 + 8 + 8
	chunkBytes    = 256 << 10
	maxFrameBytes = headBytes + chunkBytes
)

// frame is one gRPC message. Whoever holds it must free its chunk, or pass it to gRPC, which does so.
type frame struct {
	kind     frameKind
	sequence uint64 // Counts the frames of one direction from 0, so that a lost one is noticed.
	size     uint64 // The length of the whole message, in its first chunk.
	chunk    mem.BufferSlice

	cost, bytes int64 // What it counts in the backlogs of the sender's link and endpoint.
}

// frameCodec passes a chunk to and from gRPC in the buffers that hold it. Protobuf would copy it once when sending, and
// twice when receiving.
type frameCodec struct{}

func (frameCodec) Name() string { return "settle-frame" }

func (frameCodec) Marshal(message any) (mem.BufferSlice, error) {
	f := message.(*frame)
	head := append(make([]byte, 0, headBytes), byte(f.kind))
	head = binary.LittleEndian.AppendUint64(head, f.sequence)
	head = binary.LittleEndian.AppendUint64(head, f.size)
	return append(mem.BufferSlice{mem.SliceBuffer(head)}, f.chunk...), nil
}

func (frameCodec) Unmarshal(data mem.BufferSlice, message any) error {
	var head [headBytes]byte
	if length := data.CopyTo(head[:]); length < headBytes {
		return fmt.Errorf("a frame of %d bytes", length)
	}
	f := message.(*frame)
	f.kind = frameKind(head[0])
	f.sequence = binary.LittleEndian.Uint64(head[1:])
	f.size = binary.LittleEndian.Uint64(head[9:])
	f.chunk = make(mem.BufferSlice, 0, len(data))
	skip := headBytes
	for _, buffer := range data {
		if skip < buffer.Len() {
			f.chunk = append(f.chunk, buffer.Slice(skip, buffer.Len())) // The slice outlives gRPC's own reference.
		}
		skip = max(0, skip-buffer.Len())
	}
	return nil
}
