// Package config holds an experiment's keys, with their ranges and defaults, reads them from text, and resolves them.
package config

import "github.com/settle-sim/settle/internal/settings"

// Resolved is an experiment whose defaults have been filled in. It is what a network runs under.
type Resolved Experiment

// Origins says where each key was given.
func (e *Resolved) Origins() settings.Origins { return e.origins }

// Forget drops the origins of the keys with that prefix.
func (e *Resolved) Forget(prefix string) { e.origins = e.origins.Without(prefix) }
