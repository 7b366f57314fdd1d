package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"diffproof/internal/escape"
	"diffproof/internal/evalcase"
	"diffproof/internal/mine"
	"diffproof/internal/settings"
	"diffproof/internal/text"
)

func (a *app) mineCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "mine [flags]",
		Short: "Print cases from a repository's own history",
		Long:  "Print a case for each commit that a later one reverted, or named as the cause of a fault.\nIt needs no key and asks no model.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cases, err := mine.Cases(cmd.Context(), dir)
			if cmd.Context().Err() != nil {
				return errors.New("mining was interrupted")
			}
			if err != nil {
				return settings.Error{Err: err}
			}
			if len(cases) == 0 {
				a.say("Found no cases: no revert, Fixes: trailer or regression note in this history leads to source lines.")
				return nil
			}
			for _, c := range cases {
				for i, d := range c.Defects {
					c.Defects[i].Description = escape.Log(a.redactor.Text(d.Description))
				}
			}
			a.say("Found %s. Read them before you rely on them, and add some clean changes.", text.Count(len(cases), "case"))
			return evalcase.Write(a.stdout, cases)
		},
	}
	cmd.Flags().StringVar(&dir, "repo", ".", "A folder in the repository.")
	return cmd
}
