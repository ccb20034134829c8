// Package node wires one process: its servers, its connections and the roles that it runs.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sheaf/sheaf/pkg/analyze"
	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/bus"
	"github.com/sheaf/sheaf/pkg/client"
	"github.com/sheaf/sheaf/pkg/fault"
	"github.com/sheaf/sheaf/pkg/llm"
	"github.com/sheaf/sheaf/pkg/model"
	"github.com/sheaf/sheaf/pkg/stack"
	"github.com/sheaf/sheaf/pkg/store"
	"github.com/sheaf/sheaf/pkg/telemetry"
	"github.com/sheaf/sheaf/pkg/wait"
)

// Node is a process's share of a Sheaf. Its Settings hold the URLs in use, also of embedded servers.
type Node struct {
	Settings
	Client *client.Client
	// Owner reports that this process runs the embedded servers, so nothing works on once it exits.
	Owner bool

	version   string
	patient   bool // it waits for servers instead of failing
	telemetry *telemetry.Telemetry
	roster    *bus.Roster
	logger    *slog.Logger
	progress  io.Writer
	stack     *stack.Stack
	bus       *bus.Bus
	store     *store.Store
	models    *model.Library
	llm       *llm.Client
	fail      context.CancelCauseFunc // ends the process's work, because a part of it has died
	cleanups  []func()
}

// New prepares a node. Progress is told about downloads and long waits.
func New(settings Settings, version string, logger *slog.Logger, progress io.Writer) *Node {
	return &Node{Settings: settings, version: version, logger: logger, progress: progress}
}

// Up owns the home and runs every role until ctx ends. It calls ready once they all take work.
func (n *Node) Up(ctx context.Context, ready func()) error {
	return n.serve(ctx, stack.Start, roles, Needs{Postgres: n.DatabaseURL == ""}, ready)
}

// Work runs the named roles until ctx ends. It calls ready once they all take work.
func (n *Node) Work(ctx context.Context, names []string, ready func()) error {
	chosen, err := rolesNamed(names)
	if err != nil {
		return err
	}
	return n.serve(ctx, stack.Join, chosen, Needs{}, ready)
}

// serve runs a process that lives long, and so waits for servers that are not up yet.
func (n *Node) serve(ctx context.Context, open opener, chosen []role, needs Needs, ready func()) error {
	n.patient = true
	err := n.within(ctx, func(ctx context.Context) error {
		if err := n.prepare(ctx); err != nil {
			return err
		}
		if err := n.serveMetrics(); err != nil {
			return err
		}
		for _, r := range chosen {
			needs = needs.and(r.needs)
		}
		if err := n.warm(ctx, needs); err != nil {
			return err
		}
		if err := n.connect(ctx, open); err != nil {
			return err
		}
		if err := n.start(ctx, chosen); err != nil {
			return err
		}
		n.telemetry.Started(func() error { return n.readiness(ctx) })
		ready()
		<-ctx.Done()
		return nil
	})
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil // asked to stop while starting
	}
	return err
}

// Visit runs one command against a Sheaf. If it finds none running in the home, it runs every role
// for as long as the command, or any other that attaches meanwhile, needs them.
func (n *Node) Visit(ctx context.Context, needs Needs, command func(ctx context.Context) error) error {
	return n.within(ctx, func(ctx context.Context) error {
		if err := n.prepare(ctx); err != nil {
			return err
		}
		open := stack.Join
		if n.NATSURL != "" && n.DatabaseURL == "" {
			open = nil // a plain client of somebody's workers
		}
		if err := n.connect(ctx, open); err != nil {
			return err
		}
		if n.Owner {
			if err := n.warm(ctx, needs); err != nil {
				return err
			}
			if err := n.start(ctx, roles[:len(roles)-len(gatewayRoles)]); err != nil {
				return err
			}
			return cmp.Or(command(ctx), n.stack.AwaitGuests(ctx))
		}
		// With every worker down, documents can still be queued and the backlog read.
		_, err := client.Call(ctx, n.Client, api.Ping, api.NoCollection, struct{}{})
		if api.HasCode(err, api.Unavailable) && n.DatabaseURL != "" {
			if err := n.start(ctx, nil); err != nil {
				return err
			}
		}
		return command(ctx)
	})
}

// Migrate brings the schema up to date.
func (n *Node) Migrate(ctx context.Context) error {
	if n.DatabaseURL == "" {
		n.NATSURL = ""
		return n.Visit(ctx, Needs{}, func(context.Context) error { return nil })
	}
	return n.within(ctx, n.openStore)
}

// within runs work, then undoes what it set up, last first.
func (n *Node) within(ctx context.Context, work func(context.Context) error) error {
	working, fail := context.WithCancelCause(ctx)
	n.fail = fail
	defer func() {
		fail(nil)
		for _, cleanup := range slices.Backward(n.cleanups) {
			cleanup()
		}
	}()
	err := work(working)
	if ctx.Err() == nil && working.Err() != nil {
		return context.Cause(working)
	}
	return err
}

func (n *Node) onClose(cleanup func()) { n.cleanups = append(n.cleanups, cleanup) }

type opener func(context.Context, stack.Config) (*stack.Stack, error)

// prepare checks the settings, and makes the parts that need no server.
func (n *Node) prepare(ctx context.Context) (err error) {
	if _, err := analyze.New(n.Language); err != nil {
		return err
	}
	if n.llm, err = n.LLM.client(); err != nil {
		return err
	}
	n.models = model.NewLibrary(n.Library(n.progress))
	n.onClose(func() { n.report("free the models", n.models.Close()) })
	return n.instrument(ctx)
}

// connect finds or starts the servers, and dials NATS.
func (n *Node) connect(ctx context.Context, open opener) (err error) {
	if open != nil {
		if err := n.openStack(ctx, open); err != nil {
			return err
		}
	}
	config := n.Bus(n.logger)
	config.Local = n.stack.LocalNATS()
	err = n.await(ctx, "NATS", func() (err error) {
		n.bus, err = bus.Connect(ctx, config)
		return err
	})
	if err != nil {
		return err
	}
	n.onClose(n.bus.Close)
	n.Client = n.client()
	return nil
}

func (n *Node) openStack(ctx context.Context, open opener) (err error) {
	if n.stack, err = open(ctx, n.Stack(n.progress)); err != nil {
		return err
	}
	n.onClose(func() { n.report("stop the servers", n.stack.Close()) })
	n.NATSURL, n.DatabaseURL, n.Owner = n.stack.NATSURL, n.stack.DatabaseURL, n.stack.Owner
	go func() { n.fail(n.stack.Watch(ctx)) }()
	return nil
}

func (n *Node) openStore(ctx context.Context) (err error) {
	if n.store, err = store.Open(ctx, n.Store()); err == nil {
		n.onClose(n.store.Close)
	}
	return err
}

// start returns once the roles take work. They stop, and drain, when the node closes.
func (n *Node) start(ctx context.Context, chosen []role) error {
	if err := n.await(ctx, "Postgres", func() error { return n.openStore(ctx) }); err != nil {
		return err
	}
	if err := n.await(ctx, "JetStream", func() error { return n.bus.Provision(ctx) }); err != nil {
		return err
	}
	var running sync.WaitGroup
	n.onClose(running.Wait)
	for i, r := range slices.Concat(chosen, besideAny) {
		metered := ctx
		if i < len(chosen) {
			metered = n.telemetry.Role(ctx, r.name)
		}
		ready := make(chan struct{})
		service := r.build(n, sync.OnceFunc(func() { close(ready) }))
		running.Go(func() {
			if err := service.Run(metered); ctx.Err() == nil {
				n.fail(fmt.Errorf("the %s role stopped: %w", r.name, err))
			}
		})
		select {
		case <-ready:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return n.stack.Ready()
}

// await repeats a step for as long as a server is away, if the process is patient.
func (n *Node) await(ctx context.Context, server string, step func() error) error {
	sometimes := rate.Sometimes{Interval: 10 * time.Second}
	for {
		err := step()
		if !n.patient || !fault.IsOutage(err) {
			return err
		}
		sometimes.Do(func() { n.logger.Warn("waiting for "+server, "error", err) })
		if !wait.For(ctx, 500*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// Tidy finishes the upkeep that an owner would otherwise leave undone when it exits.
func (n *Node) Tidy(ctx context.Context) error {
	if !n.Owner {
		return nil
	}
	return n.store.MaintainIndexes(ctx)
}

func (n *Node) report(what string, err error) {
	if err != nil {
		n.logger.Warn("could not "+what, "error", err)
	}
}
