// Sheaf answers questions from a changing set of documents.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"github.com/sheaf/sheaf/internal/node"
	"github.com/sheaf/sheaf/pkg/api"
)

type cli struct {
	Up          upCommand          `cmd:"" help:"Run every role until interrupted."`
	Worker      workerCommand      `cmd:"" help:"Run only some roles."`
	Ingest      ingestCommand      `cmd:"" help:"Add or update documents."`
	Delete      deleteCommand      `cmd:"" help:"Remove documents."`
	Search      searchCommand      `cmd:"" help:"Rank passages for a question."`
	Ask         askCommand         `cmd:"" help:"Answer a question, with citations."`
	Chat        chatCommand        `cmd:"" help:"Answer a question on each line of standard input, in the light of those before."`
	Docs        docsCommand        `cmd:"" help:"Look at the stored documents."`
	Status      statusCommand      `cmd:"" help:"Show each stage's backlog, and name the bottleneck."`
	Migrate     migrateCommand     `cmd:"" help:"Bring the database's schema up to date."`
	Eval        evalCommand        `cmd:"" help:"Measure retrieval and answers on a set of judged questions."`
	Collections collectionsCommand `cmd:"" help:"List, create, configure, repair and drop collections."`
	Keys        keysCommand        `cmd:"" help:"Create, list and revoke keys."`
	Erase       eraseCommand       `cmd:"" help:"Remove every copy of some documents, and confirm it."`
	DLQ         dlqCommand         `cmd:"" name:"dlq" help:"Look at, replay or purge the work that was given up."`
	Batch       batchCommand       `cmd:"" help:"Queue many questions, and collect their answers later."`
	Doctor      doctorCommand      `cmd:"" help:"Check the set-up, and say how to mend it."`
	Fetch       fetchCommand       `cmd:"" help:"Download all that Sheaf needs to run offline."`
	Version     versionCommand     `cmd:"" help:"Print the version."`
	Completion  completionCommand  `cmd:"" help:"Print the line that makes a shell complete commands and flags."`
	MCP         mcpCommand         `cmd:"" name:"mcp" help:"Serve search, ask and reading to an MCP client, on standard input and output."`

	node.Settings
}

// app is what every command runs with.
type app struct {
	*node.Node
	*terminal
}

// errReported ends a command whose problems have been printed one by one.
var errReported = errors.New("failed")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process without a drain
	term := newTerminal(os.Stdout, os.Stderr)
	err := run(ctx, term, os.Args[1:])
	switch {
	case err == nil:
		return
	case ctx.Err() != nil:
		term.problem(errors.New("interrupted"))
	case !errors.Is(err, errReported):
		term.problem(err)
	}
	os.Exit(1)
}

func newParser(ctx context.Context, flags *cli) *kong.Kong {
	return kong.Must(flags,
		kong.Name("sheaf"),
		kong.Description("Sheaf answers questions from a changing set of documents."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Help(printHelp),
		kong.Vars(node.Defaults),
		kong.Vars{"roles": strings.Join(node.Roles(), ", "), "presets": strings.Join(api.Presets(), ","), "preset": api.DefaultPreset},
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
}

func run(ctx context.Context, term *terminal, args []string) error {
	var flags cli
	parser := newParser(ctx, &flags)
	kongplete.Complete(parser) // exits if a shell is asking
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help":
		args = append(args[1:], "--help")
	case args[0] == "--version":
		args[0] = "version"
	}
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see sheaf --help)", err)
	}
	logger := term.logger(flags.Monitoring, isServer(command.Selected()))
	slog.SetDefault(logger)
	return command.Run(app{node.New(flags.Settings, currentVersion(), logger, term.notes), term})
}

// collectionFlag chooses the collection of a command.
type collectionFlag struct {
	Collection string `short:"c" default:"default" placeholder:"NAME" help:"The collection (default: ${default})."`
}

func (f collectionFlag) AfterApply() error { return api.ValidateName("the collection", f.Collection) }
