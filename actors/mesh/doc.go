// Package mesh joins processes by links: ordered, reliable, two-way channels of byte messages, under mutual TLS.
//
// A process makes an [Endpoint], with [Listen] if it offers services and with [New] if it only dials. Both directions
// of a [Link] share the connection that the dialler opened, so nobody needs an address at which to call a dialler back.
//
// That connection carries two gRPC streams: one of frames, which hold the messages in chunks, and one of heartbeats.
// docs/architecture.md says why links do not use protoactor's remote package.
package mesh
