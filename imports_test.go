package main

import (
	"go/build"
	"os"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages from the inside out. Each may import only those of earlier layers.
var layers = []string{
	"text llm",
	"budget cache document escape finding git logline openai tape",
	"change evalcase folder policy quote redact result",
	"github source",
	"check conversation envelope mine override plan report",
	"agent history markdown page sarif terminal",
	"settings view demo",
	"pipeline",
	"pull eval",
	"action",
	"cli",
}

// confined names the only package that may import each of these.
var confined = map[string]string{
	"github.com/openai/":           "openai",
	"github.com/google/go-github/": "github",
	"github.com/sethvargo/":        "action",
	"github.com/spf13/":            "cli",
	"github.com/zricethezav/":      "redact",
}

func TestImportsPointInward(t *testing.T) {
	layer := func(name string) int {
		return slices.IndexFunc(layers, func(l string) bool { return slices.Contains(strings.Fields(l), name) })
	}
	entries, err := os.ReadDir("internal")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasSuffix(name, "test") || name == "golden" || name == "bench" {
			continue // for tests alone, so in no layer, and so no layer may import them
		}
		pkg, err := build.ImportDir("internal/"+name, 0)
		if err != nil || layer(name) < 0 || !strings.HasPrefix(pkg.Doc, "Package "+name) {
			t.Fatalf("%s needs a layer and a package comment (%v)", name, err)
		}
		for _, path := range pkg.Imports {
			if other, ours := strings.CutPrefix(path, "diffproof/internal/"); ours && (layer(other) < 0 || layer(other) >= layer(name)) {
				t.Errorf("%s imports %s, which is not further in", name, other)
			}
			for prefix, owner := range confined {
				if strings.HasPrefix(path, prefix) && name != owner {
					t.Errorf("%s imports %s, which belongs to %s alone", name, path, owner)
				}
			}
		}
	}
}
