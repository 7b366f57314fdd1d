//go:build unix

package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// HandOver gives the folder to the root's owner. A container action runs as
// root, and later steps and later checkouts do not.
func (f Folder) HandOver() error {
	if f.Path == "" || os.Geteuid() != 0 || f.Path == f.Root || f.checkSteps() != nil {
		return nil
	}
	info, err := os.Stat(f.Root)
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	give := func(path string) error { return os.Lchown(path, int(owner.Uid), int(owner.Gid)) }
	err = filepath.WalkDir(f.Path, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return give(path)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, step := range f.steps()[1:] {
		err = errors.Join(err, give(step))
	}
	return err
}
