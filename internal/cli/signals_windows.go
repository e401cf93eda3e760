package cli

import "syscall"

// timeWarning is never sent, since Slurm does not run here.
const timeWarning = syscall.SIGALRM
