package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"diffproof/internal/agent"
	"diffproof/internal/git"
)

// readAtTip reads a file of the base branch. It follows one link within the
// repository, since CLAUDE.md is often a link to AGENTS.md.
func (j *Job) readAtTip(ctx context.Context, name string) ([]byte, error) {
	name = path.Clean(name)
	data, entry, err := j.in.Repo.ReadFile(ctx, j.in.Tip, name)
	if err == nil && entry.Mode == git.Symlink {
		data, entry, err = j.in.Repo.ReadFile(ctx, j.in.Tip, path.Join(path.Dir(name), string(data)))
		if entry.Mode == git.Symlink || errors.Is(err, fs.ErrNotExist) {
			return nil, git.ErrNotFile
		}
	}
	return data, err
}

func (j *Job) readGuidance(ctx context.Context) error {
	add := func(source, words string) {
		words = j.env.Redactor.Text(strings.TrimSpace(strings.ReplaceAll(words, "\r\n", "\n")))
		if words != "" && !slices.ContainsFunc(j.guidance, func(g agent.Guidance) bool { return g.Text == words }) {
			j.guidance = append(j.guidance, agent.Guidance{Source: source, Text: words})
		}
	}
	add(j.env.Settings.Config, j.policy.Guidance)
	for i, rule := range j.policy.Rules {
		j.policy.Rules[i].Text = j.env.Redactor.Text(rule.Text)
	}
	for i, critic := range j.policy.Critics {
		j.policy.Critics[i].Instructions = j.env.Redactor.Text(critic.Instructions)
	}
	for _, name := range j.policy.GuidanceFiles {
		data, err := j.readAtTip(ctx, name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case errors.Is(err, git.ErrNotFile), errors.Is(err, git.ErrTooLarge):
			j.notices = append(j.notices, fmt.Sprintf("The guidance in %s was left out: it is %v.", name, err))
		case err != nil:
			return fmt.Errorf("read %s: %w", name, err)
		default:
			words, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // bad bytes are replaced, not refused
			add(name, string(words))
		}
	}
	return nil
}
