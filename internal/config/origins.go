package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/settle-sim/settle/internal/setting"
)

// The prefixes of a single node's keys, in a graph and in a chain.
const nodesKey, adjustKey = "network.nodes.", "network.adjust."

// overridePrefix starts the origin of a key that an override gave.
const overridePrefix = "override "

// origins says where each key was given, for errors only. The empty key holds the document's name.
type origins map[string]string

// forget drops what lies inside key.
func (o origins) forget(key string) {
	maps.DeleteFunc(o, func(inner, _ string) bool { return strings.HasPrefix(inner, key+".") })
}

// Refuse returns a [*setting.Error] placed at key, or else at the nearest section around it that was given. An override
// of one of key's own parts came later, and so is the likelier cause.
func (r *Resolved) Refuse(key, format string, args ...any) error {
	around := key
	for _, inner := range slices.Sorted(maps.Keys(r.origins)) {
		part, ok := strings.CutPrefix(inner, key+".")
		if ok && !strings.Contains(part, ".") && strings.HasPrefix(r.origins[inner], overridePrefix) {
			around = inner
		}
	}
	for around != "" && r.origins[around] == "" {
		around = around[:max(strings.LastIndexByte(around, '.'), 0)]
	}
	return &setting.Error{Where: r.origins[around], Key: key, Message: fmt.Sprintf(format, args...)}
}

// ForgetNodes drops where each listed node's keys were given, which in a large graph is a tenth of the memory.
func (r *Resolved) ForgetNodes() {
	kept := origins{}
	for key, where := range r.origins {
		if !strings.HasPrefix(key, nodesKey) {
			kept[key] = where
		}
	}
	r.origins = kept
}

// Locate moves a refusal by the packages below to the key that the user set, and says where. Other errors pass through.
func (r *Resolved) Locate(err error) error {
	fault, ok := errors.AsType[*setting.Error](err)
	if !ok || fault.Where != "" {
		return err
	}
	key := fault.Key
	if rest, ok := strings.CutPrefix(key, nodesKey); ok && strings.Contains(rest, ".") {
		dot := strings.LastIndexByte(rest, '.')
		if inner := strings.Index(rest, ".connect."); inner >= 0 {
			dot = inner
		}
		key = r.NodeKey(rest[:dot], rest[dot+1:])
	} else if key == "network.nodes" || key == "network.split" && r.Network.Split == 0 {
		key = "network.nodes"
		if !r.listed() {
			key = "network.hidden"
		}
	}
	return r.Refuse(key, "%s", fault.Message)
}

// inheritedKeys are those of the network section that stand for a hidden node's own.
var inheritedKeys = map[string]string{
	"activation": "network.activation", "form": "network.form", "loss": "network.hidden_loss", "loss_weight": "network.hidden_loss_weight",
}

// NodeKey returns the key at which the user set one of a node's keys, or would.
func (r *Resolved) NodeKey(name, key string) string {
	net := &r.chosen.Network
	node, adjusted := net.Adjust[name]
	prefix := adjustKey
	if i := slices.IndexFunc(net.Nodes, func(n Node) bool { return n.Name == name }); i >= 0 {
		node, prefix = net.Nodes[i], nodesKey
	}
	own := prefix + name + "." + key
	if f := findField(fieldsOf(reflect.TypeFor[Node]()), key); f != nil && (slot{f, reflect.ValueOf(node)}).isSet() {
		return own
	}
	end := name == inputName || name == outputName
	switch {
	case r.listed() && r.isHidden(&node) && inheritedKeys[key] != "" && r.chosen.slot(inheritedKeys[key]).isSet():
		return inheritedKeys[key]
	case r.listed(), strings.HasPrefix(key, "connect."):
		return own
	case key == "loss" && end:
		return "network.loss"
	case key == "size" && !end:
		return "network.hidden"
	case inheritedKeys[key] != "":
		return inheritedKeys[key]
	case !adjusted && r.Data.Train == "":
		return "data.inline." + name
	}
	return own
}
