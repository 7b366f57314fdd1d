package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	"diffproof/internal/cache"
	"diffproof/internal/conversation"
	"diffproof/internal/finding"
	"diffproof/internal/source"
	"diffproof/internal/text"
)

const (
	// verifierTurns keeps one finding from using up the money meant for all of them.
	verifierTurns = 16
	// A verifier starts with this many lines on each side of the finding, and at most this much patch.
	verifierMargin, verifierPatch = 30, 12_000
)

// A ruling is one verifier's answer, with the severity that it leaves the finding at.
type ruling struct {
	Verification finding.Verification `json:"verification"`
	Severity     finding.Severity     `json:"severity"`
}

// Verify has a fresh conversation try to refute a finding, and returns the
// finding with its verdict. With second, another must agree. Whatever goes
// wrong, the finding is never lost: it is then tentative, at its own severity.
func (t *Team) Verify(ctx context.Context, f finding.Finding, second bool) finding.Finding {
	began := time.Now()
	r := t.examine(ctx, f, 1)
	if second && r.Verification.Verdict != finding.Tentative {
		r = agree(f, r, t.examine(ctx, f, 2))
	}
	f.Verification, f.Severity = r.Verification, r.Severity
	f.Verification.Model, f.Verification.Duration = t.VerifierModel, time.Since(began)
	return f
}

func agree(f finding.Finding, first, second ruling) ruling {
	a, b := finding.Finding{Verification: first.Verification}, finding.Finding{Verification: second.Verification}
	switch {
	case b.Verification.Verdict == finding.Tentative:
		return second
	case a.Bucket() == b.Bucket() && first.Severity == second.Severity:
		return first
	}
	return tentative(f, fmt.Sprintf("Two verifiers disagreed. %s: %s %s: %s",
		a.Verification.Verdict, a.Verification.Reasoning, b.Verification.Verdict, b.Verification.Reasoning))
}

func tentative(f finding.Finding, why string) ruling {
	return ruling{finding.Verification{Verdict: finding.Tentative, Reasoning: why}, f.Severity}
}

func (t *Team) examine(ctx context.Context, f finding.Finding, round int) ruling {
	b := &bench{desk: &desk{Team: t}, finding: f}
	spec := conversation.Spec{
		Name: fmt.Sprintf("%s_verifier%d", f.ID, round), Model: t.VerifierModel, Limits: t.limits(),
		Instructions: prompt("verifier", "trust", "severity"),
		Tools:        append(b.tools(), conversation.NewTool(conversation.Finish, "submit_verdict", "Give your verdict.", b.submit)),
	}
	spec.Limits.Compaction, spec.Limits.Turns = conversation.Prune, verifierTurns
	if t.HasDependencies {
		spec.Instructions = paragraphs(spec.Instructions, prompt("sources"))
	}
	if round > 1 {
		spec.Instructions = paragraphs(spec.Instructions, prompt("second_verifier"))
	}
	room, policy := spec.Room(), t.policy([]string{f.Path})
	matter := paragraphs(b.charge(), b.code(ctx, room/4), b.patch(min(room/4, verifierPatch)))

	key := t.key(spec, policy, matter, t.Description.Title, t.Description.Body, t.Gate.String())
	if cached, ok := recall(ctx, t, cache.Verifications, key, func(r ruling) bool {
		// The key covers the description and the trail covers code, but commits come and go.
		j := r.Verification.Justification
		if j == nil || !strings.HasPrefix(j.Source, inCommit) {
			return true
		}
		now := b.justification(ctx, j.Text, nil)
		return now != nil && *now == *j
	}); ok {
		return cached
	}

	author := t.author(room / 4)
	discussion, _ := t.fit(&spec, policy, room-len(matter)-len(author))
	spec.Opening.Text = paragraphs(author, discussion, matter)
	t.Engine.Log.Info("verifying", "agent", spec.Name)
	if report := t.Engine.Run(ctx, spec); !report.Finished {
		return tentative(f, "The verifier could not finish: "+report.Stop+".")
	}
	remember(b.desk, cache.Verifications, key, b.ruling)
	return b.ruling
}

// charge states the finding, without its reviewer or its confidence, which would only sway the verifier.
func (b *bench) charge() string {
	f := b.finding
	charge := "# The finding\n" + text.JSON(struct {
		Place       string               `json:"place"`
		Quote       string               `json:"quote,omitempty"`
		Severity    finding.Severity     `json:"severity"`
		Category    finding.Category     `json:"category"`
		Title       string               `json:"title"`
		Body        string               `json:"body"`
		Scenario    string               `json:"failureScenario"`
		Rule        string               `json:"rule,omitempty"`
		Evidence    []finding.Evidence   `json:"evidence,omitempty"`
		CallSites   []finding.CallSite   `json:"callSites,omitempty"`
		Certificate *finding.Certificate `json:"certificate,omitempty"`
	}{f.Place(), f.Quote, f.Severity, f.Category, f.Title, f.Body, f.FailureScenario, f.Rule, f.Evidence, f.CallSites, f.Certificate})
	if b.incremental() {
		charge += "\n\nThe base and the patch are from the last complete review of this pull request, not from its start."
	}
	return charge
}

func (b *bench) code(ctx context.Context, room int) string {
	f := b.finding
	// Read even when it is not shown, so that a cached verdict depends on the file.
	file, err := b.file(ctx, fileRef{Path: f.Path, Revision: revision(source.Head)})
	if err != nil || f.AtBase {
		return ""
	}
	w, err := file.Window(max(f.Line-verifierMargin, 1), f.EndLine-f.Line+2*verifierMargin+1)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("# %s at the head, lines %d to %d of %d (untrusted)\n%s", pathText(f.Path), w.Start, w.End, w.Total, clipBytes(w.Text, room))
}

// patch is the file's patch or, if that is long, the part around the quote.
func (b *bench) patch(room int) string {
	file := b.Scope.File(b.finding.Path)
	if file == nil {
		return ""
	}
	patch := b.Redact(file.Patch)
	heading := "# Its patch (untrusted, to the end of this message)\n"
	if len(patch) <= room {
		return heading + patch
	}
	firstLine, _, _ := strings.Cut(b.finding.Quote, "\n")
	start := max(strings.Index(patch, firstLine)-room/2, 0)
	start = strings.LastIndexByte(patch[:start], '\n') + 1
	return strings.Replace(heading, "Its", "Part of its", 1) + clipBytes(patch[start:], room)
}
