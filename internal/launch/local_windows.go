package launch

import "syscall"

// ownGroup keeps Ctrl-C from a worker, which the run needs for its last checkpoint.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
