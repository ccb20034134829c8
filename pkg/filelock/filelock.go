// Package filelock takes flock(2) locks, which the kernel releases however their holder dies.
//
// A lock is an open file, and closing the file releases it. A child process that inherits the file
// holds the lock too, so a free lock proves that the holder and all its children are gone.
package filelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/sheaf/sheaf/pkg/wait"
)

// Mode says whether a lock admits other holders.
type Mode int

// The modes of a lock.
const (
	Shared    Mode = syscall.LOCK_SH
	Exclusive Mode = syscall.LOCK_EX
)

const (
	pollInterval = 10 * time.Millisecond
	patience     = 2 * time.Second
)

// ErrHeld reports that somebody else holds the lock.
var ErrHeld = errors.New("lock is held")

// Try takes the lock at once or returns ErrHeld. It creates the file if need be.
func Try(path string, mode Mode) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), int(mode)|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrHeld
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}

// Wait takes the exclusive lock once it is free. See Retry for slow.
func Wait(ctx context.Context, path string, slow func()) (lock *os.File, err error) {
	err = Retry(ctx, slow, func() error {
		lock, err = Try(path, Exclusive)
		return err
	})
	return lock, err
}

// Retry repeats attempt while it returns ErrHeld. It calls slow, if not nil, once the wait is long
// enough for a person to wonder about it.
func Retry(ctx context.Context, slow func(), attempt func() error) error {
	for start := time.Now(); ; {
		if err := attempt(); !errors.Is(err, ErrHeld) {
			return err
		}
		if slow != nil && time.Since(start) > patience {
			slow()
			slow = nil
		}
		if !wait.For(ctx, pollInterval) {
			return ctx.Err()
		}
	}
}
