//go:build unix

package launch

import "syscall"

// ownGroup keeps Ctrl-C from a worker, which the run needs for its last checkpoint. Should the run die while the worker
// is stopped, the system hangs up on the orphaned group.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
