package check

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"diffproof/internal/change"
	"diffproof/internal/finding"
)

// An ecosystem is a kind of manifest. A hunk seldom shows which section its lines
// are in, so they are judged by their shape unless it does.
type ecosystem struct {
	// workspaces means that a lock file in a folder above may serve this manifest.
	workspaces bool
	// entry matches a dependency: its name, then what is asked of it.
	entry *regexp.Regexp
	// heading matches the line that opens a section, and locked the names of those that the lock file records.
	heading, locked *regexp.Regexp
	// additions means that the lock file may keep what the manifest drops.
	additions bool
	// ranges means that the lock file does not record version ranges, so it may already satisfy a new one.
	ranges bool
}

var lockFiles = map[string][]string{
	"package.json":   {"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"},
	"composer.json":  {"composer.lock"},
	"go.mod":         {"go.sum"},
	"Cargo.toml":     {"Cargo.lock"},
	"pyproject.toml": {"uv.lock", "poetry.lock", "pdm.lock"},
	"Pipfile":        {"Pipfile.lock"},
	"Gemfile":        {"Gemfile.lock"},
}

var ecosystems = sync.OnceValue(func() map[string]ecosystem {
	re := regexp.MustCompile
	object, table := re(`^\s*"([^"]+)"\s*:\s*[{\[]\s*$`), re(`^\s*\[+([^\]"]+[^\]]*)\]+\s*(?:#.*)?$`)
	return map[string]ecosystem{
		"package.json": {
			workspaces: true, heading: object, locked: re(`^(dev|optional)?[dD]ependencies$`),
			entry: re(`^\s*"([@\w./-]+)"\s*:\s*"((?:[~^<>=]*\d+(?:\.[\dx*]|")|\*"|latest"|(?:workspace|npm|catalog|file|link|github):)[^,]*)`),
		},
		"composer.json": {
			heading: object, locked: re(`^require(-dev)?$`),
			entry: re(`^\s*"([\w.-]+/[\w.-]+)"\s*:\s*"((?:[~^<>=v]*\d|\*|dev-)[^"]*)`),
		},
		"go.mod": {
			additions: true, heading: re(`^(\w+) \($`), locked: re(`^require$`),
			entry: re(`^(?:require)?\s+([\w-]+\.\S+) (v\d\S*)\s*(?://.*)?$`),
		},
		"Cargo.toml": {
			workspaces: true, ranges: true, heading: table, locked: re(`dependencies$`),
			// A crate that is taken from a path is locked at its own version, whatever is asked of it.
			entry: re(`^([\w-]+)(?:\.workspace\s*=|\s*=\s*\{.*\b(?:git|path|workspace)\s*=|\s*=\s*(?:\{.*\bversion\s*=\s*)?"([~^<>=]*\s*\d[^"]*)")`),
		},
		"pyproject.toml": {
			workspaces: true, heading: table, locked: re(`^project$|dependenc`),
			entry: re(`^(?:\s*["']|[\w-]+\s*=\s*\[\s*["'])?([\w.-]+)((?:\[[\w, -]+\])?\s*\(?(?:[<>]=?|[=~!]=)\s*\d[^#]*|\s*=\s*(?:\{\s*version\s*=\s*)?"[~^*][^#]*)`),
		},
		"Pipfile": {
			heading: table, locked: re(`packages$`),
			entry: re(`^"?([\w.-]+)"?\s*=\s*((?:"[*<>=~]|\{)[^#]*)`),
		},
		"Gemfile": {entry: re(`^\s*gem\s+["']([\w.-]+)["']((?:\s*,\s*["'][^"']*["'])*)`)},
	}
})

// ownFields look like dependencies, but describe the package itself.
var ownFields = strings.Fields(`version edition rust-version resolver opt-level license authors repository homepage
	description readme keywords categories documentation publish lints node npm pnpm yarn bun vscode`)

// locks finds the lock files of a change's manifests.
type locks struct {
	changed map[string]bool
	tracked func(path string) (bool, error)
	answers map[string]bool
}

func newLocks(c *change.Change, tracked func(path string) (bool, error)) *locks {
	l := &locks{changed: map[string]bool{}, tracked: tracked, answers: map[string]bool{}}
	for _, f := range c.Files {
		l.changed[f.Path] = true
	}
	return l
}

// stale returns the nearest lock file for a manifest, unless there is none or it changed.
func (l *locks) stale(manifest string, workspaces bool) (string, error) {
	names := lockFiles[path.Base(manifest)]
	for dir := path.Dir(manifest); ; dir = path.Dir(dir) {
		if slices.ContainsFunc(names, func(name string) bool { return l.changed[path.Join(dir, name)] }) {
			return "", nil
		}
		for _, name := range names {
			lock := path.Join(dir, name)
			if _, asked := l.answers[lock]; !asked {
				tracked, err := l.tracked(lock)
				if err != nil {
					return "", fmt.Errorf("look for %q: %w", lock, err)
				}
				l.answers[lock] = tracked
			}
			if l.answers[lock] {
				return lock, nil
			}
		}
		if !workspaces || dir == path.Dir(dir) {
			return "", nil
		}
	}
}

func (f *file) lockFile(locks *locks) error {
	name := path.Base(f.Path)
	if lockFiles[name] == nil || f.Status == change.Deleted || f.data() {
		return nil
	}
	e := ecosystems()[name]
	changed, certain := e.changes(f.lines)
	if len(changed) == 0 {
		return nil
	}
	lock, err := locks.stale(f.Path, e.workspaces && !f.sample())
	if lock == "" {
		return err
	}
	found := finding.Finding{
		Category: finding.CompanionChange, Subcategory: "lock-file", Severity: finding.Important,
		Title: "Update " + path.Base(lock) + " with the dependencies",
		Body:  fmt.Sprintf("The dependencies in `%s` changed, but `%s` did not. An install from the lock file will fail, or use the old ones.", name, lock),
		Fix:   "Run the package manager, and commit the lock file that it writes.",
	}
	// Only the root's own manifest says whether a folder belongs to its workspace.
	if !certain || path.Dir(lock) != path.Dir(f.Path) {
		found.Severity = finding.Minor
		found.Body = fmt.Sprintf("The dependencies in `%s` changed, but `%s` did not. It may be out of date.", name, lock)
	}
	var code strings.Builder
	for _, l := range changed {
		code.WriteString(l.text + "\n")
	}
	f.report(changed[max(0, slices.IndexFunc(changed, line.added))], code.String(), found)
	return nil
}

// changes returns the lines that add, drop or alter a dependency, and whether the
// lock file must follow. A line that was only moved or reformatted is not one.
func (e ecosystem) changes(lines []line) (changed []line, certain bool) {
	type dependency struct{ name, wanted string }
	type entry struct {
		line
		dependency
	}
	var entries []entry
	balance, names := map[dependency]int{}, map[string]int{}
	locked := true
	for _, l := range lines {
		// A hunk may start in any section; one for build tools is named "requires".
		if l.number == 0 || strings.HasPrefix(strings.TrimSpace(l.text), "}") && e.heading != nil && strings.HasSuffix(l.text, ",") {
			locked = true
		}
		if strings.HasPrefix(l.text, "requires = [") {
			locked = false
		}
		if e.heading != nil && l.number > 0 {
			if heading := e.heading.FindStringSubmatch(l.text); heading != nil {
				locked = e.locked.MatchString(heading[1])
			}
		}
		if l.op == gitdiff.OpContext || !locked {
			continue
		}
		match := e.entry.FindStringSubmatch(l.text)
		if match == nil || slices.Contains(ownFields, match[1]) {
			continue
		}
		d := dependency{match[1], strings.NewReplacer(" ", "", ",", "", `"`, "", "'", "", "]", "").Replace(match[2])}
		step := -1
		if l.added() {
			step = 1
		}
		balance[d] += step
		names[d.name] += step
		entries = append(entries, entry{l, d})
	}
	for _, en := range entries {
		if n := balance[en.dependency]; n > 0 && en.added() || n < 0 && !en.added() && !e.additions {
			changed = append(changed, en.line)
			// go.sum often holds an indirect module before go.mod comes to name it.
			certain = certain || (!e.ranges || names[en.name] != 0) && !strings.HasSuffix(en.text, "// indirect")
		}
	}
	return changed, certain
}
