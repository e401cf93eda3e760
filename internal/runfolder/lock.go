package runfolder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

const lockFile = ".lock"

// Lock keeps other processes out of dir, until it is closed or this one ends. Some network file systems have no locks.
// The folder can be used all the same, and Locked is then false.
func Lock(dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	locked, err := lock.TryLock()
	switch {
	case locked || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK):
		return lock, nil
	case err != nil:
		return nil, err
	}
	return nil, fmt.Errorf("the folder %s is in use by another process; wait for that to end, or stop it", dir)
}
