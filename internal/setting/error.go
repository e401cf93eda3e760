// Package setting holds what every package that judges a setting shares: the error that locates one, and a number's range.
package setting

import "fmt"

// Error is a mistake in the user's input.
type Error struct {
	Where   string // "file:line", a file, or an override; may be empty
	Key     string // such as "inference.rate"; may be empty
	Message string // what is wrong, and the fix
}

func (e *Error) Error() string {
	text := e.Message
	for _, prefix := range []string{e.Key, e.Where} {
		if prefix != "" {
			text = prefix + ": " + text
		}
	}
	return text
}

// Refuse returns an [*Error] about key. Whoever read the experiment adds where the key was given.
func Refuse(key, format string, args ...any) error {
	return &Error{Key: key, Message: fmt.Sprintf(format, args...)}
}
