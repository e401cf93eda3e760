//go:build unix

package launch

import "syscall"

// ownGroup keeps Ctrl-C from a worker, which the run needs for its last checkpoint. Should the run die while the worker
// is stopped, the system continues the orphaned group, and the worker finds its input closed.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
