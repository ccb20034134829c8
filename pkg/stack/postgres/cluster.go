package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const passwordFile = "sheaf.password"

// The superuser has no password and no line here, so nobody can log in as it.
const accessRules = "host all sheaf 127.0.0.1/32 scram-sha-256\n"

// Single-user mode reads a statement a line. New databases inherit pgvector from template1.
const bootstrap = `CREATE EXTENSION vector
CREATE ROLE sheaf LOGIN CREATEDB PASSWORD '%s'
CREATE DATABASE sheaf OWNER sheaf
`

// settings are passed on the command line, so a new release's values reach an old home.
func (s *Server) settings() []string {
	settings := []string{
		"--unix_socket_directories=", // a socket's path would limit the length of the home's
		"--max_connections=200",
		fmt.Sprintf("--shared_buffers=%dMB", bufferMiB()),
		"--maintenance_work_mem=512MB", // an HNSW build is far faster while its graph fits
		"--work_mem=16MB",
		"--dynamic_shared_memory_type=mmap", // a container's /dev/shm is too small for parallel builds
		"--max_wal_size=2GB",
		"--wal_compression=lz4",
		"--default_toast_compression=lz4",
		"--random_page_cost=1.1",
		"--jit=off",
		"--client_connection_check_interval=1s", // a dead client's query must not delay the next start
		"--log_checkpoints=off",
		"--log_min_error_statement=panic", // statements and details can hold documents' text
		"--log_error_verbosity=terse",
	}
	if s.config.Volatile {
		settings = append(settings, "--fsync=off", "--full_page_writes=off", "--shared_buffers=128MB")
	}
	return settings
}

// bufferMiB is a quarter of the memory, within bounds. Postgres touches no more of it than its data needs.
func bufferMiB() uint64 {
	machine, _ := memlimit.FromSystem() // unknown, it gives the lower bound
	if container, err := memlimit.FromCgroup(); err == nil {
		machine = min(machine, container)
	}
	return min(max(machine>>20/4, 512), 4096)
}

// createCluster builds the cluster beside data and renames it, so data is whole or absent.
func (s *Server) createCluster(ctx context.Context, data string) error {
	draft := data + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := os.Mkdir(draft, 0o700); err != nil {
		return err
	}
	if err := handOver(draft); err != nil {
		return err
	}
	err := s.run(ctx, "", "initdb", "-D", draft, "--username=postgres", "--auth=reject", "--no-sync", "--no-instructions",
		"--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8",
		"--set=dynamic_shared_memory_type=mmap")
	if err != nil {
		return err
	}
	password := rand.Text()
	for name, content := range map[string]string{"pg_hba.conf": accessRules, passwordFile: password} {
		if err := os.WriteFile(filepath.Join(draft, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	err = s.run(ctx, fmt.Sprintf(bootstrap, password), "postgres", "--single", "-D", draft,
		"--fsync=off", "--exit_on_error=on", "--log_min_error_statement=panic", "template1")
	if err != nil {
		return err
	}
	if !s.config.Volatile {
		if err := s.run(ctx, "", "initdb", "-D", draft, "--sync-only"); err != nil {
			return err
		}
	}
	if err := os.Rename(draft, data); err != nil {
		return err
	}
	dir, err := os.Open(s.config.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
