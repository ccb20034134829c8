package conda

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/sheaf/sheaf/pkg/filelock"
)

// Packages have their prefix written into them, so an install cannot be renamed into place. This
// file, written last, holds the prefix: it tells a whole install from an interrupted or a moved one.
const completeMark = ".complete"

// ensure returns the environment's prefix, after installing it if it is not whole.
func (e environment) ensure(ctx context.Context, cache string, progress io.Writer) (string, error) {
	prefix, err := filepath.Abs(filepath.Join(cache, "conda", e.name))
	if err != nil || complete(prefix) {
		return prefix, err
	}
	if progress == nil {
		progress = io.Discard
	}
	if err := e.install(ctx, prefix, progress); err != nil {
		return "", fmt.Errorf("%s is missing from %s, and installing it from conda-forge failed: %w", e.title, cache, err)
	}
	return prefix, nil
}

func complete(prefix string) bool {
	installedAt, err := os.ReadFile(filepath.Join(prefix, completeMark))
	if err != nil {
		return false
	}
	then, _ := os.Stat(string(installedAt))
	now, _ := os.Stat(prefix)
	return os.SameFile(then, now)
}

func (e environment) install(ctx context.Context, prefix string, progress io.Writer) error {
	if err := os.MkdirAll(filepath.Dir(prefix), 0o755); err != nil {
		return err
	}
	lock, err := filelock.Wait(ctx, prefix+".lock", func() {
		fmt.Fprintf(progress, "Waiting for %s to be installed\n", e.title)
	})
	if err != nil {
		return err
	}
	defer lock.Close()
	if complete(prefix) {
		return nil
	}

	downloads := prefix + ".downloads"
	defer os.RemoveAll(downloads)
	for _, leftover := range []string{prefix, downloads} {
		if err := os.RemoveAll(leftover); err != nil {
			return err
		}
	}
	installer, err := findInstaller(ctx, filepath.Dir(prefix), progress)
	if err != nil {
		return err
	}

	stop := e.showProgress(progress, downloads)
	err = e.create(ctx, installer, prefix, downloads, lock)
	stop()
	if err != nil {
		return err
	}
	syscall.Sync() // a power cut must not leave the mark without the files
	return os.WriteFile(filepath.Join(prefix, completeMark), []byte(prefix), 0o644)
}

// create runs the installer, which keeps the user's proxy and mirror settings but not their package
// cache, which an interruption could damage.
func (e environment) create(ctx context.Context, installer, prefix, downloads string, lock *os.File) error {
	if err := os.Mkdir(downloads, 0o755); err != nil {
		return err
	}
	args := []string{"create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	cmd := exec.CommandContext(ctx, installer, append(args, e.specs...)...)
	cmd.Dir = downloads
	cmd.Env = append(os.Environ(),
		"CONDA_PKGS_DIRS=pkgs", // relative, as it is a list that commas split
		"MAMBA_ROOT_PREFIX="+downloads)
	cmd.ExtraFiles = []*os.File{lock} // an installer that outlives us keeps the next one waiting
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	if err := cmd.Run(); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w\n%s", filepath.Base(installer), err, bytes.TrimSpace(complaints.Bytes())))
	}
	return nil
}
