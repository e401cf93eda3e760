package messages

// Code returns the changes that the signal carries in place of rows, in the form of package changes. Beside them, Block
// gives only the shape, and Rows only a measure of the work.
func (s *Signal[T]) Code() []byte {
	if s.code == nil {
		return nil
	}
	return *s.code
}

// Coded reports whether it carries any.
func (s *Signal[T]) Coded() bool { return len(s.Code()) > 0 }

// SetCode gives the signal a copy of a code, or takes its code away.
func (s *Signal[T]) SetCode(code []byte) {
	if s.code == nil && len(code) > 0 {
		s.code = new([]byte)
	}
	if s.code != nil {
		*s.code = append((*s.code)[:0], code...)
	}
}
