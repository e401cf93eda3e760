//go:build unix

package cli

import "syscall"

// timeWarning is the signal that sbatch --signal=USR1@SECONDS sends before a job's time limit.
const timeWarning = syscall.SIGUSR1
