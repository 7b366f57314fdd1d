package git

import (
	"context"
	"errors"
	"io/fs"
)

// Has reports whether a commit holds a path, as anything.
func (r *Repo) Has(ctx context.Context, commit, path string) (bool, error) {
	_, err := r.Stat(ctx, commit, path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
