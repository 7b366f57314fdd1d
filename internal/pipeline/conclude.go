package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"diffproof/internal/agent"
	"diffproof/internal/budget"
	"diffproof/internal/finding"
	"diffproof/internal/plan"
	"diffproof/internal/result"
	"diffproof/internal/text"
)

// conclude verifies what the reviewers found, and accounts for every path and every reviewer of the plan.
func (r *Run) conclude(ctx context.Context, p plan.Plan, reviews map[string]agent.Review) *result.Result {
	res := r.blank()
	res.Intent, res.Plan, res.Summary = p.Intent, p.Coverage, r.summary(p, reviews)
	r.timed("verify", func() { res.Findings = append(r.judge(ctx, p, reviews), r.checks...) })
	slices.SortFunc(res.Findings, finding.Compare)
	res.Notices = slices.Concat(r.notices, r.assignment.Notices, p.Notes)
	for _, f := range r.whole.Files {
		if _, ok := r.policy.HumanReview.Match(f.Path); ok {
			res.HumanReview = append(res.HumanReview, f.Path)
		} else if _, ok := r.policy.HumanReview.Match(f.OldPath); ok {
			res.HumanReview = append(res.HumanReview, f.OldPath)
		}
	}

	r.account(&res.Outcome, p, reviews)
	r.gather(res, p, reviews)
	r.findGaps(res, p, reviews)
	switch o := &res.Outcome; {
	case len(o.Reasons) > 0:
		o.Status, o.Resolutions = result.Incomplete, nil
		// Whatever the settings, a run that was stopped from outside passes nothing.
		res.Rules.FailOnIncomplete = res.Rules.FailOnIncomplete || ctx.Err() != nil
	case len(p.Spec.Agents) == 0 && r.assignment.Delta == nil:
		o.Status = result.Skipped
	default:
		o.Status = result.Complete
	}
	if c := r.assignment.Ceiling; c != nil && len(res.Outcome.Pending) > 0 && r.assignment.NoModel == "" {
		if _, enough := r.estimate(p); enough > c.Amount {
			res.Notices = append(res.Notices, shortfall(c, enough))
		}
	}
	r.measure(res)
	return res
}

// blank is a result that claims nothing.
func (r *Run) blank() *result.Result {
	res := &result.Result{ID: uuid.NewString(), Subject: r.in.Subject, Rules: r.env.Settings.Rules, Intent: result.Mixed}
	res.Subject.Since, res.Outcome.Status = r.assignment.Since, result.Skipped
	return res
}

func (r *Run) measure(res *result.Result) {
	res.Outcome.Bill = r.ledger.Bill()
	if c := r.ledger.Ceiling(); c != nil {
		res.Outcome.Ceiling = &c.Amount
	}
	if r.ledger.Overrun() {
		res.Notices = appendNew(res.Notices, text.Sentence(budget.ErrOverrun.Error()))
	}
	res.Telemetry.Duration, res.Telemetry.Stages, res.Telemetry.CacheHitRate = time.Since(r.began), maps.Clone(r.stages), r.cache.HitRates()
}

// gather collects what each reviewer reported besides its findings, in the plan's order.
func (r *Run) gather(res *result.Result, p plan.Plan, reviews map[string]agent.Review) {
	const maxCompactions = 16_384
	o := &res.Outcome
	var research result.Research
	for _, a := range p.Spec.Agents {
		review := reviews[a.ID]
		r.stages[a.ID] = review.Duration
		o.BlockedOn, o.StopReason = cmp.Or(o.BlockedOn, review.BlockedOn), cmp.Or(o.StopReason, review.Stop)
		o.Compactions = append(o.Compactions, review.Compactions[:min(len(review.Compactions), maxCompactions-len(o.Compactions))]...)
		o.NotesUpdates += review.NotesUpdates
		if review.Problems() == nil {
			o.Resolutions = append(o.Resolutions, review.Resolutions...)
		}
		res.Notices = appendNew(res.Notices, review.Notices...)
		c := review.Research
		research = result.Research{
			Delegations: research.Delegations + c.Delegations, Started: research.Started + c.Started, Completed: research.Completed + c.Completed,
			Failed: research.Failed + c.Failed, Interrupted: research.Interrupted + c.Interrupted, Incomplete: research.Incomplete + c.Incomplete,
		}
	}
	if r.env.Settings.Research > 0 {
		o.Research = &research
	}
}

// findGaps gives every cause of incompleteness a reason and a required gap.
func (r *Run) findGaps(res *result.Result, p plan.Plan, reviews map[string]agent.Review) {
	o := &res.Outcome
	require := func(marker finding.Marker, title, clause string) {
		res.Gaps = append(res.Gaps, plan.Gap(marker, true, title, text.Sentence(clause)))
		o.Reasons = appendNew(o.Reasons, text.Sentence(clause))
	}
	finished, causes := map[string]bool{}, map[string]string{}
	for _, a := range p.Spec.Agents {
		review, ran := reviews[a.ID]
		problems := review.Problems()
		if !ran {
			problems = []string{"a shard's results are missing, damaged or from another plan (run the whole workflow again)"}
		}
		if finished[a.ID] = problems == nil; problems == nil {
			continue
		}
		causes[a.ID] = problems[0]
		res.Telemetry.Failures = append(res.Telemetry.Failures, result.AgentFailure{Agent: a.ID, Reason: problems[0]})
		switch {
		case a.Required:
			for _, problem := range problems {
				o.Reasons = appendNew(o.Reasons, text.Sentence(problem))
			}
		case !ran:
			// Its reviewer is best-effort, but what that found may have been blocking.
			require(finding.CoverageMarker(a.Reviewer), "A reviewer's results were lost", problems[0])
		case review.Overflow:
			require(finding.MarkerAgentFailure, "Findings were lost", fmt.Sprintf("the reviewer %s had more findings than it could keep", a.Reviewer))
		default:
			res.Notices = appendNew(res.Notices, fmt.Sprintf("The best-effort reviewer %s did not finish: %s.", a.Reviewer, problems[0]))
		}
	}
	spawned := p.Verify(finished)
	for i, gap := range spawned.Gaps {
		gap.Body += " " + text.Sentence(causes[spawned.MissingRequired[i]])
		res.Gaps = append(res.Gaps, gap)
	}
	for _, gap := range p.Gaps {
		if res.Gaps = append(res.Gaps, gap); gap.Required {
			o.Reasons = appendNew(o.Reasons, gap.Body)
		}
	}
	if n := len(o.Excluded) - len(p.Excluded); n > 0 {
		require(finding.CoverageMarker("files"), "Some files cannot be reviewed", text.Count(n, "file")+" could not be reviewed")
	}
	if len(o.Pending) > 0 && len(o.Reasons) == 0 {
		require(finding.CoverageMarker("files"), "Some files were not read", text.Count(len(o.Pending), "file")+" went unread")
	}
	if r.checkErr != nil {
		require(finding.MarkerAgentFailure, "The checks did not finish", "the checks did not finish: "+r.checkErr.Error())
	}
	number(res.Gaps)
}

func number(gaps []finding.Finding) {
	for i := range gaps {
		gaps[i].ID, gaps[i].EmittedAt = finding.NewID(gaps[i].Reviewer, i), time.Now()
	}
}

// summary takes its words only from a reviewer that was given the whole change,
// and its confidence from the least confident of those that own a part.
func (r *Run) summary(p plan.Plan, reviews map[string]agent.Review) *result.Summary {
	var words result.Summary
	var least *result.Confidence
	all := len(r.team.Scope.Admitted())
	for _, a := range p.Spec.Agents {
		s := reviews[a.ID].Summary
		switch {
		case s == nil && a.Owner:
			return nil
		case s == nil:
			continue
		case a.Owner && least == nil:
			least = new(s.Confidence)
		case a.Owner:
			least = &result.Confidence{
				Overall: min(least.Overall, s.Confidence.Overall), Performance: min(least.Performance, s.Confidence.Performance), Security: min(least.Security, s.Confidence.Security),
			}
		}
		if words.Overview == "" && len(a.Paths) == all && !a.Selective && a.Role != plan.Critic {
			words = *s
		}
	}
	if least == nil {
		return nil
	}
	words.Confidence = *least
	return &words
}

// Fail marks a result as failed, keeping all that it holds. With no result, it makes one that holds nothing.
func Fail(res *result.Result, cause string) *result.Result {
	failed := result.Result{ID: uuid.NewString()}
	if res != nil {
		failed = *res
	}
	reason := text.Sentence(cause)
	failed.Outcome.Status, failed.Outcome.Resolutions = result.Failed, nil
	failed.Outcome.Reasons = append([]string{reason}, failed.Outcome.Reasons...)
	failed.Gaps = append(slices.Clone(failed.Gaps), plan.Gap(finding.MarkerAgentFailure, true, "The run failed", reason))
	number(failed.Gaps)
	return &failed
}

func appendNew(list []string, more ...string) []string {
	for _, s := range more {
		if !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	return list
}
