package cluster

// LostError says that a worker has died, frozen or been cut off. The network that ran on it is of no further use.
type LostError struct{ Worker, Reason string }

func (e *LostError) Error() string { return "worker " + e.Worker + " was lost: " + e.Reason }

// AbsentError says which workers could not be reached at the start, by this process or by another worker.
type AbsentError struct {
	Workers []int // positions in [Workers.Addresses]
	Cause   error // of the first
}

func (e *AbsentError) Error() string { return e.Cause.Error() }
func (e *AbsentError) Unwrap() error { return e.Cause }
