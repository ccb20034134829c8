package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// examples are shown in the help of the command that they start with.
var examples = []string{
	`up`,
	`up --llm-url http://localhost:11434/v1 --llm-model qwen3:4b`,
	`worker rerank --metrics-addr 127.0.0.1:7434`,
	`worker planner fusion packer reader`,
	`ingest --wait ./docs`,
	`ingest -c tickets tickets.jsonl`,
	`delete --wait ./docs/old.md`,
	`search -k 5 "connection limit"`,
	`search --preset keyword --filter '{"team":"red"}' --json "ERR-4012"`,
	`ask --docs ./docs "How do I rotate a key?"`,
	`ask --batch questions.jsonl`,
	`chat -c handbook`,
	`docs list -c tickets --json`,
	`docs show ./docs/install.md`,
	`status`,
	`status --wait`,
	`migrate --database-url postgres://sheaf@localhost/sheaf`,
	`eval ./scifact`,
	`collections list`,
	`collections create handbuch --language german`,
	`collections set handbuch --chunk-tokens 128`,
	`collections cancel handbuch`,
	`collections repair handbuch`,
	`collections drop handbuch`,
	`keys list`,
	`keys create intranet --role read -c handbook --label staff`,
	`keys revoke intranet`,
	`erase -c tickets ticket-4012`,
	`dlq list`,
	`dlq show 7`,
	`dlq replay --all`,
	`dlq purge 7 8`,
	`batch submit questions.jsonl`,
	`batch status ID`,
	`batch collect ID`,
	`batch cancel ID`,
	`doctor`,
	`fetch --cache /opt/sheaf`,
	`version`,
	`completion bash >> ~/.bashrc`,
	`mcp`,
}

// servers are the commands that run until they are stopped, and whose flags are the settings.
var servers = []string{"up", "worker"}

func isServer(command *kong.Node) bool {
	return command != nil && slices.Contains(servers, command.Path())
}

// printHelp shows a command's own flags and examples, and lists the settings only for the servers.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	command := ctx.Selected()
	for _, flag := range ctx.Model.Flags {
		flag.Hidden = flag.Hidden || flag.Group != nil && !isServer(command)
	}
	options.NoExpandSubcommands = true
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	var footer strings.Builder
	if lines := examplesOf(command); len(lines) > 0 {
		fmt.Fprintf(&footer, "\nExamples:\n  sheaf %s\n", strings.Join(lines, "\n  sheaf "))
	}
	if !isServer(command) {
		footer.WriteString("\nEvery command also takes the settings that \"sheaf up --help\" lists, as flags or SHEAF_ variables.\n")
	}
	_, err := fmt.Fprint(ctx.Stdout, footer.String())
	return err
}

func examplesOf(command *kong.Node) []string {
	start := "ask --docs" // for a newcomer
	if command != nil {
		start = ""
		for n := command; n.Parent != nil; n = n.Parent {
			start = n.Name + " " + start
		}
	}
	return slices.DeleteFunc(slices.Clone(examples), func(e string) bool { return !strings.HasPrefix(e+" ", start) })
}
