package config

import "reflect"

// Vary returns a copy of e with the overrides applied, and leaves e as it is.
func (e *Experiment) Vary(assignments ...string) (*Experiment, error) {
	varied := new(*e)
	unshare(reflect.ValueOf(varied).Elem())
	return varied, varied.Override(assignments...)
}

// unshare gives v its own copy of all that an override can reach into. Rows are only ever replaced whole.
func unshare(v reflect.Value) {
	own := func(part reflect.Value) reflect.Value {
		copied := addressable(part)
		unshare(copied)
		return copied
	}
	switch kind := v.Kind(); {
	case !v.CanSet() || v.IsZero():
	case kind == reflect.Struct:
		for i := range v.NumField() {
			unshare(v.Field(i))
		}
	case kind == reflect.Pointer:
		v.Set(own(v.Elem()).Addr())
	case kind == reflect.Map:
		copied := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			copied.SetMapIndex(key, own(value))
		}
		v.Set(copied)
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			unshare(v.Index(i))
		}
	}
}

// HoldOut sets data.validation_fraction, unless it was chosen or the data is inline. It reports whether it did.
func (e *Experiment) HoldOut(fraction float64) bool {
	if e.Data.Train == "" || e.Data.ValidationFraction != Unset {
		return false
	}
	e.Data.ValidationFraction = fraction
	return true
}
