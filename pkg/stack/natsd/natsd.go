// Package natsd runs a private NATS server, with JetStream, inside this process.
package natsd

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/sheaf/sheaf/pkg/stack/loopback"
)

// Config says where a server lives.
type Config struct {
	Dir      string // an existing folder that only its owner can enter, and no other server uses
	Port     int    // 0: a free port, remembered in Dir
	Volatile bool   // acknowledge before syncing: for data that may be lost
}

// Server is a running NATS server.
type Server struct {
	URL string // with credentials

	server *server.Server
}

// Start returns once the server has recovered its streams and accepts connections.
func Start(config Config) (*Server, error) {
	s, err := start(config)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	return s, nil
}

func start(config Config) (*Server, error) {
	if config.Port < 0 || config.Port > 65535 {
		return nil, fmt.Errorf("port %d is not between 0 and 65535", config.Port)
	}
	password, err := password(filepath.Join(config.Dir, "password"))
	if err != nil {
		return nil, err
	}
	if config.Port == 0 {
		if config.Port, err = loopback.StablePort(filepath.Join(config.Dir, "port")); err != nil {
			return nil, err
		}
	}
	nats, err := server.NewServer(&server.Options{
		ServerName: "sheaf",
		Host:       loopback.Host,
		Port:       config.Port,
		Username:   "sheaf",
		Password:   password,
		JetStream:  true,
		StoreDir:   config.Dir,
		SyncAlways: !config.Volatile,
		NoSigs:     true,
	})
	if err != nil {
		return nil, err
	}
	s := &Server{URL: fmt.Sprintf("nats://sheaf:%s@%s:%d", password, loopback.Host, config.Port), server: nats}
	log := &logger{fatal: make(chan error, 1)}
	nats.SetLogger(log, false, false)
	nats.Start() // returns when it listens or has logged why it cannot
	select {
	case err := <-log.fatal:
		s.Close()
		return nil, err
	default:
		return s, nil
	}
}

// InProcessConn connects without a socket. The credentials still apply.
func (s *Server) InProcessConn() (net.Conn, error) { return s.server.InProcessConn() }

// Close disconnects all clients and stops the server.
func (s *Server) Close() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

// password reads the file, or fills it if it is missing or a crash has left it empty.
func password(file string) (string, error) {
	stored, err := os.ReadFile(file)
	if len(stored) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return string(stored), err
	}
	fresh := rand.Text()
	return fresh, os.WriteFile(file, []byte(fresh), 0o600)
}

// logger passes the server's warnings and errors to slog, and a failure to start to Start.
type logger struct{ fatal chan error }

func (l *logger) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}

func (*logger) Errorf(format string, args ...any) {
	slog.Error("NATS: " + fmt.Sprintf(format, args...))
}

func (*logger) Warnf(format string, args ...any) {
	// The advice to hash passwords is meant for configuration files that others can read.
	if format != "Plaintext passwords detected, use nkeys or bcrypt" {
		slog.Warn("NATS: " + fmt.Sprintf(format, args...))
	}
}

func (*logger) Noticef(string, ...any) {}
func (*logger) Debugf(string, ...any)  {}
func (*logger) Tracef(string, ...any)  {}
