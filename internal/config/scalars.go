package config

import (
	"errors"
	"strconv"

	"github.com/settle-sim/settle/actors"
)

// Number is a setting that is a number from 0 up, or [Auto].
type Number float64

// Auto lets each node choose the setting from what it knows locally.
const Auto Number = actors.Auto

// MarshalYAML writes "auto" or the number.
func (n Number) MarshalYAML() (any, error) {
	if n == Auto {
		return "auto", nil
	}
	return float64(n), nil
}

// UnmarshalYAML reads "auto" or a number.
func (n *Number) UnmarshalYAML(decode func(any) error) error {
	var word string
	if decode(&word) == nil && word == "auto" {
		*n = Auto
		return nil
	}
	if decode((*float64)(n)) != nil || *n < 0 {
		return errors.New("auto, or a number from 0 up")
	}
	return nil
}

// Staleness is a count from 0 up, or [Unbounded].
type Staleness int

// Unbounded lets a node step without waiting for its children.
const Unbounded Staleness = actors.Unbounded

func (s Staleness) String() string {
	if s == Unbounded {
		return "unbounded"
	}
	return strconv.Itoa(int(s))
}

// MarshalYAML writes "unbounded" or the number.
func (s Staleness) MarshalYAML() (any, error) {
	if s == Unbounded {
		return s.String(), nil
	}
	return int(s), nil
}

// UnmarshalYAML reads "unbounded" or a whole number.
func (s *Staleness) UnmarshalYAML(decode func(any) error) error {
	var word string
	if decode(&word) == nil && word == Unbounded.String() {
		*s = Unbounded
		return nil
	}
	if decode((*int)(s)) != nil {
		return errors.New("unbounded, or a whole number from 0 up")
	}
	return nil
}

// Bias is a node's bias: absent if Off, and otherwise learned, starting from Values or zeros.
type Bias struct {
	Off    bool
	Values []float64
}

// MarshalYAML writes the values, or whether there is a bias.
func (b Bias) MarshalYAML() (any, error) {
	if b.Off || b.Values == nil {
		return !b.Off, nil
	}
	return b.Values, nil
}

// UnmarshalYAML reads true, false or a list.
func (b *Bias) UnmarshalYAML(decode func(any) error) error {
	var on bool
	if decode(&on) == nil {
		*b = Bias{Off: !on}
		return nil
	}
	if *b = (Bias{}); decode(&b.Values) != nil {
		return errors.New("true, false, or a list of finite numbers")
	}
	return nil
}
