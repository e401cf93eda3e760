// Package registry keeps what experiments can name, and what programs can add to: activations, losses and functions.
package registry

import (
	"fmt"
	"slices"
	"sync"
)

// Registry holds things by name. It is safe for concurrent use.
type Registry[T any] struct {
	noun   string
	nameOf func(*T) string
	mutex  sync.RWMutex
	names  []string
	byName map[string]*T
}

// New returns a registry of the built-in things. The noun is for messages, and has its article, as in "a loss".
func New[T any](noun string, nameOf func(*T) string, builtIn ...*T) *Registry[T] {
	r := &Registry[T]{noun: noun, nameOf: nameOf, byName: map[string]*T{}}
	for _, thing := range builtIn {
		r.names, r.byName[nameOf(thing)] = append(r.names, nameOf(thing)), thing
	}
	return r
}

// Add fails if the thing's name is taken.
func (r *Registry[T]) Add(thing *T) error {
	name := r.nameOf(thing)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.byName[name] != nil {
		return fmt.Errorf("there is already %s %q; choose another name", r.noun, name)
	}
	r.names, r.byName[name] = append(r.names, name), thing
	return nil
}

// Find returns the thing with that name, or nil.
func (r *Registry[T]) Find(name string) *T {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	return r.byName[name]
}

// Names lists the names in the order in which they were added.
func (r *Registry[T]) Names() []string {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	return slices.Clone(r.names)
}
