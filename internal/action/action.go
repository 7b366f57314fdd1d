// Package action is diffproof as a step of a GitHub Actions workflow: it turns
// inputs and an event into a review, and the review into outputs.
package action

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sethvargo/go-githubactions"

	"diffproof/internal/escape"
	"diffproof/internal/folder"
	"diffproof/internal/git"
	"diffproof/internal/github"
	"diffproof/internal/logline"
	"diffproof/internal/pipeline"
	"diffproof/internal/pull"
	"diffproof/internal/redact"
	"diffproof/internal/settings"
)

// A step is one run of the Action.
type step struct {
	getenv   func(string) string
	redactor *redact.Redactor
	output   folder.Folder

	mu     sync.Mutex // for runner, which writes to one stream
	runner *githubactions.Action
}

// Run does all that the step does, and reports it to the runner on out. The
// outputs are set whatever goes wrong. The caller chooses the exit code.
func Run(ctx context.Context, getenv func(string) string, out io.Writer) pull.Outcome {
	s := &step{getenv: getenv, runner: githubactions.New(githubactions.WithGetenv(getenv), githubactions.WithWriter(out))}
	key, token := s.runner.GetInput("openai-api-key"), s.runner.GetInput("github-token")
	s.redactor = redact.New(key, token)
	s.mask(key, token)

	outcome, err := s.review(ctx)
	if err != nil {
		outcome = pull.Outcome{Ending: pipeline.Ending{Result: pipeline.Fail(nil, s.redactor.Text(err.Error()))}, Err: err}
	}
	s.report(outcome)
	if err := s.setOutputs(outcome); err != nil {
		s.log(slog.LevelError, "The outputs could not be set: "+err.Error())
		outcome.Err = cmp.Or(outcome.Err, err)
	}
	return outcome
}

// mask hides the secrets from the log, unless one is a placeholder such as "ollama" that ordinary text holds too.
func (s *step) mask(key, token string) {
	secrets := []string{key}
	if token != "" {
		secrets = append(secrets, token, git.Credentials(token))
	}
	for _, secret := range secrets {
		if s.redactor.Text(secret) != secret {
			s.runner.AddMask(secret)
		}
	}
}

func (s *step) review(ctx context.Context) (pull.Outcome, error) {
	set, err := settings.Parse(func(setting settings.Setting) string { return s.runner.GetInput(setting.Name) })
	if err != nil {
		return pull.Outcome{}, err
	}
	repository := s.getenv("GITHUB_REPOSITORY")
	if repository == "" {
		return pull.Outcome{}, settings.Errorf("GITHUB_REPOSITORY is not set: outside a workflow, use `diffproof review`")
	}
	client, err := github.New(github.Config{
		APIURL: s.getenv("GITHUB_API_URL"), GraphQLURL: s.getenv("GITHUB_GRAPHQL_URL"), Token: set.GitHubToken, Repository: repository,
	})
	if err != nil {
		return pull.Outcome{}, settings.Error{Err: err}
	}
	event, err := readEvent(s.getenv("GITHUB_EVENT_NAME"), s.getenv("GITHUB_EVENT_PATH"), set.PullRequest)
	if err != nil {
		return pull.Outcome{}, settings.Error{Err: err}
	}
	workspace, err := filepath.Abs(s.getenv("GITHUB_WORKSPACE"))
	if err != nil {
		return pull.Outcome{}, err
	}

	env := pipeline.NewEnv(set, s.redactor, logline.New(s.log), s.getenv("GITHUB_SERVER_URL"))
	s.output = folder.New("output-dir", set.OutputDir, workspace, workspace)
	env.Output, env.Cache = s.output, folder.New("cache-dir", set.CacheDir, workspace, workspace)
	defer s.borrow(env.Output)()
	defer s.borrow(env.Cache)()
	host := pull.Host{Env: env, Client: client, Repository: repository, Checkout: workspace}
	if run := s.getenv("GITHUB_RUN_ID"); run != "" {
		host.RunURL = strings.Join([]string{env.Server, repository, "actions/runs", run}, "/")
	}
	if event.queued != "" {
		return host.Pass(ctx, event.queued), nil
	}
	s.runner.Group("Review")
	defer s.runner.EndGroup()
	return host.Review(ctx, event.Trigger), nil
}

func (s *step) borrow(f folder.Folder) (done func()) {
	handOver := f.Borrow()
	return func() {
		if err := handOver(); err != nil {
			s.log(slog.LevelWarn, f.Setting+" could not be given to the workspace's owner: "+err.Error())
		}
	}
}

func (s *step) log(level slog.Level, line string) {
	line = escape.Log(s.redactor.Text(line))
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case level >= slog.LevelError:
		s.runner.Errorf("%s", line)
	case level >= slog.LevelWarn:
		s.runner.Warningf("%s", line)
	default:
		s.runner.Infof("%s", line)
	}
}
