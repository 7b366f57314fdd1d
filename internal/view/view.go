// Package view lists the forms in which a result is given to programs and browsers.
package view

import (
	"diffproof/internal/envelope"
	"diffproof/internal/folder"
	"diffproof/internal/page"
	"diffproof/internal/report"
	"diffproof/internal/result"
	"diffproof/internal/sarif"
)

// A File is one form of a result.
type File struct {
	// Format is its name for --format, and Output the Action's output that holds its path.
	Format, Output, Name string
	Render               func(*result.Result) ([]byte, error)
}

// Files are the forms that are written to the output folder.
var Files = []File{
	{"json", "result-file", "review_result.json", envelope.JSON},
	{"report", "report-file", "review.json", report.JSON},
	{"sarif", "sarif-file", "review.sarif", sarif.JSON},
	{"html", "html-file", "review.html", page.HTML},
}

// Save writes every file to dir, unless dir is none.
func Save(dir folder.Folder, r *result.Result) error {
	if dir.Path == "" {
		return nil
	}
	for _, file := range Files {
		data, err := file.Render(r)
		if err == nil {
			err = dir.Write(file.Name, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
