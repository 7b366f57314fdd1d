package pull

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"diffproof/internal/agent"
	"diffproof/internal/budget"
	"diffproof/internal/change"
	"diffproof/internal/git"
	"diffproof/internal/history"
	"diffproof/internal/pipeline"
	"diffproof/internal/result"
)

// prepare decides what this run reads, rechecks and may spend.
func (v *visit) prepare(ctx context.Context) (*pipeline.Run, error) {
	subject, err := v.open(ctx)
	if err != nil {
		return nil, err
	}
	s := v.Settings
	v.run = history.Run{
		At:        history.Checkpoint{Head: subject.Head, Base: subject.Base, BaseRef: subject.BaseRef, Rules: v.job.Rules(), Depth: s.Rules.Depth},
		Automatic: v.Automatic, Checked: v.job.Checked(),
	}
	a := pipeline.Assignment{Ceiling: v.ceiling(), Dismissed: v.history.Dismissed()}
	if s.Rules.ChecksOnly {
		return v.job.Assign(ctx, a)
	}

	sameTree := v.narrow(ctx, &a)
	dismissing := v.command.Verb == history.DismissCommand
	switch {
	case dismissing:
		a.NoModel = "no review covers the current head yet (comment `/diffproof review`)"
	case v.Connect == nil && v.secretless() != "":
		a.NoModel = v.secretless()
	case s.Server.Key == "" && v.secretless() != "":
		a.Notices = append(a.Notices, "This run had no key: "+v.secretless()+".")
	case s.Server.Key == "" && v.Connect != nil:
		a.Notices = append(a.Notices, "With no openai-api-key to sign its state, diffproof must review every push in full. Any long secret will do as the key of a server that needs none.")
	}
	if s.FollowUps && !sameTree && !dismissing {
		for _, request := range v.history.Requests(s.Rules.FailOn) {
			a.FollowUps = append(a.FollowUps, agent.FollowUp{ID: strconv.FormatInt(request.Review, 10), Findings: request.Findings})
		}
	}
	if s.Discussion && v.Connect != nil && !dismissing && (!v.run.Unchanged || a.FollowUps != nil) {
		if a.Discussion = v.discussion(ctx); a.Discussion.Partial {
			a.Notices = append(a.Notices, "Some of the discussion could not be fetched, so the reviewer did not see it.")
		}
	}
	return v.job.Assign(ctx, a)
}

// secretless explains, as a clause, a run to which GitHub gives no secrets.
func (v *visit) secretless() string {
	switch {
	case !v.Automatic:
	case v.pull.Fork:
		return "GitHub gives no secrets to a pull request from a fork (a maintainer can comment `/diffproof review`)"
	case v.pull.Author.Login == "dependabot[bot]":
		return "GitHub gives Dependabot only its own secrets (add the key as a Dependabot secret, or comment `/diffproof review`)"
	}
	return ""
}

// ceiling is the lesser of the run's own and what the pull request's leaves.
func (v *visit) ceiling() *budget.Ceiling {
	own, overall := v.Settings.Ceiling, v.Settings.PullCeiling
	if overall == nil || !v.Automatic {
		return own
	}
	left := max(overall.Amount-v.history.Spent(), 0)
	if own != nil && own.Amount <= left {
		return own
	}
	return &budget.Ceiling{Amount: left, Origin: fmt.Sprintf("%s, and earlier runs on this pull request left %v of it", overall.Origin, left)}
}

// narrow limits the assignment to what differs from the baseline, if there is
// one that holds. It reports whether the head's tree is the baseline's.
func (v *visit) narrow(ctx context.Context, a *pipeline.Assignment) (sameTree bool) {
	scope, b := v.Settings.Scope, v.history.Baseline()
	switch {
	case v.command.Verb == history.DismissCommand:
		scope = history.Incremental
	case v.command.Verb == history.FullReviewCommand || len(v.Paths) > 0:
		scope = history.Full
	}
	if scope == history.Full || b == nil || len(v.job.Whole().Admitted()) == 0 && b.Waivers == nil {
		return false
	}
	delta, err := v.since(ctx, *b)
	if err == nil && scope == history.Auto && outgrows(delta, v.job.Whole()) {
		err = errors.New("what changed since the last review is far larger than the pull request itself")
	}
	if err != nil {
		a.Notices = append(a.Notices, fmt.Sprintf("This is a full review, because %v.", err))
		return false
	}

	a.Delta, a.Waivers, v.run.At.Waivers = delta, b.Waivers, b.Waivers
	if v.run.Unchanged = len(delta.Admitted()) == 0; v.run.Unchanged {
		v.run.At.Depth = b.Depth
	}
	if b.Head != v.Head {
		a.Since = b.Head
	}
	if len(delta.Files) == 0 && b.Head != v.Head {
		a.Notices = append(a.Notices, "The change is the same as when it was last reviewed.")
	}
	then, thenErr := v.repo.Tree(ctx, b.Head)
	now, nowErr := v.repo.Tree(ctx, v.Head)
	return thenErr == nil && nowErr == nil && then == now
}

// since reads what differs from a baseline, leaving out whatever came from the
// base branch. Its error is a clause that says why that cannot be told.
func (v *visit) since(ctx context.Context, b history.Checkpoint) (*change.Change, error) {
	if why := b.Stale(v.run.At); why != "" {
		return nil, errors.New(why)
	}
	if err := v.repo.Fetch(ctx, v.remote(), b.Base, b.Head); err != nil {
		return nil, fmt.Errorf("the commit last reviewed, %s, can no longer be fetched", result.Short(b.Head))
	}
	from, err := b.Head, error(nil)
	if b.Base != v.run.At.Base {
		from, err = v.repo.Replay(ctx, b.Base, b.Head, v.run.At.Base)
	}
	if errors.Is(err, git.ErrConflict) {
		return nil, err
	}
	var delta *change.Change
	if err == nil {
		delta, err = v.job.Difference(ctx, from)
	}
	if err != nil {
		return nil, fmt.Errorf("the difference from the last review could not be read (%w)", err)
	}
	return delta, nil
}

// outgrows reports whether a delta is far more to read than the whole, as after most of a large change is dropped.
func outgrows(delta, whole *change.Change) bool {
	const onePage = 32_000
	size := func(c *change.Change) (sum int) {
		for _, f := range c.Admitted() {
			sum += f.Size
		}
		return sum
	}
	return size(delta) > max(2*size(whole), onePage)
}
