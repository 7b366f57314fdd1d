package evalcase

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"diffproof/internal/text"
)

// document returns the root of the only YAML document in data.
func document(data []byte) (*yaml.Node, error) {
	// The library takes UTF-16 too, but syntaxFault could not cut that into lines.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	switch roots, err := documents(data); {
	case err != nil:
		return nil, syntaxFault(data, err)
	case len(roots) == 0:
		return nil, errors.New("the file is empty; list some changes under cases")
	case len(roots) > 1:
		return nil, fault(roots[1], "a second document starts here, after ---; keep all cases in one list")
	default:
		return roots[0], nil
	}
}

// documents returns the roots of those documents that hold something.
func documents(data []byte) (roots []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := doc.Content[0]; root.Tag != "!!null" {
			roots = append(roots, root)
		}
	}
}

// syntaxFault places the library's error at the first line that brings it about:
// the library's own line is often missing, or is where the enclosing list began.
func syntaxFault(data []byte, cause error) error {
	lines := bytes.SplitAfter(data, []byte("\n"))
	at := sort.Search(len(lines)-1, func(i int) bool {
		_, err := documents(bytes.Join(lines[:i+1], nil))
		return err != nil && err.Error() == cause.Error()
	})
	problem := text.Clip(regexp.MustCompile(`^yaml: (line \d+: )?`).ReplaceAllString(cause.Error(), ""), 100)
	switch line := string(lines[at]); {
	case strings.Contains(problem, "UTF-8"):
		problem += "; save the file as UTF-8"
	case strings.HasPrefix(line, "```"):
		problem += "; remove the Markdown code fence"
	case bytes.ContainsRune(lines[at], '\u00a0'), bytes.ContainsRune(lines[max(at-1, 0)], '\u00a0'):
		problem += "; replace the no-break spaces here, or on the line above, with plain ones"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		problem += "; indent with spaces, not tabs"
	case strings.Contains(problem, "mapping values"):
		problem += "; check the indentation, and put text that holds a colon in quotes"
	}
	return fmt.Errorf("line %d: not valid YAML: %s", at+1, problem)
}
