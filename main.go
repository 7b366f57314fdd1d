// Diffproof reviews a pull request or a local branch with a language model,
// and fails unless all of the change was read and nothing blocking stands.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"diffproof/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := cli.Run(ctx, os.Args[1:], os.Getenv, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
