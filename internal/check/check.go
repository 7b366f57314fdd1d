// Package check finds what needs no model to find: conflict markers, secrets
// and stray files, missing companion changes, and text aimed at the reviewer.
//
// The same input always gives the same findings. No comment in the code can
// silence one, and no finding repeats a secret.
package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"diffproof/internal/change"
	"diffproof/internal/finding"
	"diffproof/internal/policy"
	"diffproof/internal/redact"
	"diffproof/internal/text"
)

const (
	maxPerFile  = 5
	maxFindings = 50
	maxQuote    = 1000
)

// Files checks the hygiene and the companions of every file that is not
// Unchecked. tracked reports whether the head has a path. Every secret in the
// patches becomes known to r.
//
// The findings come worst first, and lack only EmittedAt and Excerpt. Past the
// limits for a file and for the change the least severe are left out, and the
// last one that is kept says so. An error comes with what was found before it.
func Files(ctx context.Context, c *change.Change, companions []policy.Companion, tracked func(path string) (bool, error), r *redact.Redactor) ([]finding.Finding, error) {
	var (
		found []finding.Finding
		err   error
	)
	locks := newLocks(c, tracked)
	triggers := unmetCompanions(c, companions)
	total := 0
	for _, changed := range c.Files {
		if changed.Unchecked {
			continue
		}
		if err = cmp.Or(err, ctx.Err()); ctx.Err() != nil {
			break
		}
		f := read(changed)
		f.hygiene(r)
		for _, companion := range triggers[changed] {
			f.companion(companion)
		}
		err = cmp.Or(err, f.lockFile(locks))
		total += len(f.found)
		found = append(found, worst(f.found, maxPerFile)...)
	}
	found = worst(found, maxFindings)
	if left := total - len(found); left > 0 {
		found[len(found)-1].Body += fmt.Sprintf(" The checks made %s that this review does not list.", text.Count(left, "more finding"))
	}
	for i := range found {
		f := &found[i]
		f.Quote = text.Prefix(r.Text(f.Quote), maxQuote)
		f.Title, f.Body, f.Fix = r.Text(f.Title), r.Text(f.Body), r.Text(f.Fix)
	}
	return number(found), err
}

func worst(found []finding.Finding, n int) []finding.Finding {
	slices.SortStableFunc(found, finding.Compare)
	return found[:min(n, len(found))]
}

// number fills in what the findings of all checks share.
func number(found []finding.Finding) []finding.Finding {
	counts := map[finding.Source]int{}
	for i := range found {
		f := &found[i]
		f.Reviewer, f.Trigger, f.Confidence = string(f.Source), finding.Trigger{Type: finding.TriggerCore}, 100
		f.ID = finding.NewID(f.Reviewer, counts[f.Source])
		counts[f.Source]++
	}
	return found
}

// A file is a changed file that is being checked.
type file struct {
	*change.File
	// lines holds every line of the patch's hunks, each hunk after its heading.
	lines []line
	found []finding.Finding
	seen  map[string]bool
}

type line struct {
	op gitdiff.LineOp
	// number counts at the head. It is 0 for a hunk's heading.
	number int
	text   string
}

func (l line) added() bool { return l.op == gitdiff.OpAdd }

func read(changed *change.File) *file {
	f := &file{File: changed, seen: map[string]bool{}, lines: make([]line, 0, strings.Count(changed.Patch, "\n"))}
	// The patch parsed when the change was read, or the file has none.
	parsed, _, _ := gitdiff.Parse(strings.NewReader(changed.Patch))
	for _, entry := range parsed {
		for _, hunk := range entry.TextFragments {
			f.lines = append(f.lines, line{op: gitdiff.OpContext, text: hunk.Comment})
			number := int(hunk.NewPosition)
			for _, l := range hunk.Lines {
				f.lines = append(f.lines, line{l.Op, max(number, 1), strings.TrimSuffix(strings.TrimSuffix(l.Line, "\n"), "\r")})
				if l.New() {
					number++
				}
			}
		}
	}
	return f
}

// report adds a finding at an added line or, given any other, on the whole file.
// code is what identifies it across pushes; a second finding with the same code is dropped.
func (f *file) report(at line, code string, found finding.Finding) {
	found.Path, found.Source = f.Path, finding.SourceHygiene
	if found.Category == finding.CompanionChange {
		found.Source = finding.SourceCompanion
	}
	if at.added() {
		found.Line, found.EndLine, found.Quote = at.number, at.number, at.text
		found.Anchored = f.Anchors(at.number, at.number)
	}
	found.Fingerprint = finding.Fingerprint(f.Path, found.Category, found.Subcategory+" "+code)
	if !f.seen[found.Fingerprint] {
		f.seen[found.Fingerprint] = true
		f.found = append(f.found, found)
	}
}
