// Package bus carries Sheaf's work over NATS. It alone touches JetStream, and it alone turns a
// handler's error into an ack, a retry or a dead letter. docs/bus.md states the guarantees.
//
// A failure of NATS comes back marked with [fault.Outage] and the code [api.Unavailable].
package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/fault"
)

// Config says how to reach NATS and how to size the streams. Only URL is required.
type Config struct {
	URL         string // several are separated by commas
	Prefix      string // starts every subject and stream name; "sheaf"
	Domain      string // JetStream domain
	Credentials string // path of a .creds file

	// Local is the server at URL, if it runs in this process. It is then reached without a socket.
	Local nats.InProcessConnProvider

	TLSCA, TLSCert, TLSKey string // paths of PEM files

	Replicas     int           // of every stream; 1
	StreamBytes  int64         // size of the stream of writes, which the others follow; 256 MiB
	AckWait      time.Duration // how long a silent worker keeps its message; 10 s
	Retention    time.Duration // of answers and events; 24 h
	DrainTimeout time.Duration // how long work may go on after shutdown begins; 20 s

	MaxInteractive int // questions in the interactive lane, past which [Bus.Admit] refuses; 256
	MaxQueued      int // questions between stages in the queued lane, past which asks wait; 128

	Logger *slog.Logger
}

const minStreamBytes = 4 << 20 // the stream of asks, a quarter of this, must hold the largest message

func (c Config) withDefaults() Config {
	c.Prefix = cmp.Or(c.Prefix, "sheaf")
	c.Replicas = cmp.Or(c.Replicas, 1)
	c.StreamBytes = cmp.Or(c.StreamBytes, 256<<20)
	c.AckWait = cmp.Or(c.AckWait, 10*time.Second)
	c.Retention = cmp.Or(c.Retention, 24*time.Hour)
	c.DrainTimeout = cmp.Or(c.DrainTimeout, 20*time.Second)
	c.MaxInteractive = cmp.Or(c.MaxInteractive, 256)
	c.MaxQueued = cmp.Or(c.MaxQueued, 128)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

func (c Config) validate() error {
	for token := range strings.SplitSeq(c.Prefix, ".") {
		if err := checkName("each part of the subject prefix", token); err != nil {
			return err
		}
	}
	switch {
	case c.URL == "":
		return invalid("no NATS URL is set")
	case c.Replicas < 1 || c.Replicas > 5:
		return invalid("replicas is %d; it must be from 1 to 5", c.Replicas)
	case c.StreamBytes < minStreamBytes:
		return invalid("the stream size is %d bytes; it must be at least %d MiB", c.StreamBytes, minStreamBytes>>20)
	case min(c.AckWait, c.Retention) < 100*time.Millisecond:
		return invalid("the ack wait and the retention must be at least 100ms")
	case c.DrainTimeout < 0 || c.MaxInteractive < 0 || c.MaxQueued < 0:
		return invalid("the drain timeout and the limits on questions cannot be negative")
	}
	return nil
}

// Bus is a connection to NATS. A process needs one; it is safe for concurrent use.
type Bus struct {
	cfg  Config
	log  *slog.Logger
	conn *nats.Conn
	js   jetstream.JetStream

	life    context.Context // ends at Close
	end     context.CancelFunc
	keeping sync.Once
	keeper  sync.WaitGroup
	suspect chan struct{} // tells the keeper that a stream may be missing

	floor               *semaphore.Weighted // durable work takes one unit, a crash suspect all of them
	interactive, queued gauge
	callers             callers
	longestWait         time.Duration // of an interactive question at one stage
}

const wholeFloor = math.MaxInt32

// Connect fails if no server answers. Once connected, the bus reconnects for ever.
func Connect(ctx context.Context, cfg Config) (*Bus, error) {
	cfg = cfg.withDefaults()
	if err := cmp.Or(cfg.validate(), ctx.Err()); err != nil {
		return nil, err
	}
	b := &Bus{cfg: cfg, log: cfg.Logger, suspect: make(chan struct{}, 1), floor: semaphore.NewWeighted(wholeFloor)}
	b.callers.working = map[*context.CancelCauseFunc]caller{}
	b.longestWait = interactiveAge - 10*time.Second
	b.interactive = gauge{bus: b, stream: string(Interactive), limit: cfg.MaxInteractive}
	b.queued = gauge{bus: b, stream: string(Queued), limit: cfg.MaxQueued}

	var err error
	if b.conn, err = nats.Connect(cfg.URL, b.connectOptions()...); unreachable(err) {
		return nil, unavailable("connect to NATS", err)
	} else if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	if cfg.Domain == "" {
		b.js, err = jetstream.New(b.conn)
	} else {
		b.js, err = jetstream.NewWithDomain(b.conn, cfg.Domain)
	}
	if err != nil {
		b.conn.Close()
		return nil, fmt.Errorf("open JetStream: %w", err)
	}
	b.life, b.end = context.WithCancel(context.WithoutCancel(ctx))
	return b, nil
}

// unreachable tells a server that may yet come up from a wrong URL, certificate or credential.
func unreachable(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	return ok && (network.Op == "dial" || network.Op == "read") || errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF)
}

func (b *Bus) connectOptions() []nats.Option {
	options := []nats.Option{
		nats.Name("sheaf"),
		nats.InProcessServer(b.cfg.Local),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.PingInterval(10 * time.Second),
		nats.ReconnectHandler(func(*nats.Conn) {
			b.log.Info("reconnected to NATS")
			b.checkStreams()
		}),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				b.log.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			b.log.Warn("NATS reported an error", "error", err)
		}),
	}
	if b.cfg.Credentials != "" {
		options = append(options, nats.UserCredentials(b.cfg.Credentials))
	}
	if b.cfg.TLSCA != "" {
		options = append(options, nats.RootCAs(b.cfg.TLSCA))
	}
	if b.cfg.TLSCert != "" || b.cfg.TLSKey != "" {
		options = append(options, nats.ClientCert(b.cfg.TLSCert, b.cfg.TLSKey))
	}
	return options
}

// Close sends what is buffered and disconnects. Let the consumers return first.
func (b *Bus) Close() {
	b.end()
	b.keeper.Wait()
	b.flush()
	b.conn.Close()
}

// flush gives the server a moment to take what was sent and to deliver what it owes.
func (b *Bus) flush() {
	if b.conn.IsConnected() {
		_ = b.conn.FlushTimeout(time.Second) // an ack that is lost here only causes a redelivery
	}
}

// subject joins tokens under the prefix.
func (b *Bus) subject(tokens ...string) string {
	return b.cfg.Prefix + "." + strings.Join(tokens, ".")
}

// unavailable marks a failure of NATS. It keeps nil as nil.
func unavailable(action string, err error) error {
	if err == nil {
		return nil
	}
	return fault.Outage(fmt.Errorf("%w: %w", api.Errorf(api.Unavailable, "cannot %s", action), err))
}

func invalid(format string, args ...any) error {
	return fault.Permanent(api.Errorf(api.Invalid, format, args...))
}

func checkName(what, name string) error {
	if err := api.ValidateName(what, name); err != nil {
		return invalid("%v", err)
	}
	return nil
}

func checkCollection(name string) error { return checkName("the collection's name", name) }

// backoff doubles from first with each failure after the first, up to limit.
func backoff(failures int, first, limit time.Duration) time.Duration {
	return min(first<<min(max(failures-1, 0), 20), limit)
}

// signal leaves a token in a channel of capacity one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
