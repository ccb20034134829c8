package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/sheaf/sheaf/pkg/parse"
	"github.com/sheaf/sheaf/pkg/wait"
)

// Path is a file's id or a folder's name as a source: absolute, with links to folders resolved,
// so that it is the same however it was typed. The file need not exist any more.
func Path(typed string) (string, error) {
	path, err := filepath.Abs(typed)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.EvalSymlinks(path)
	}
	folder, err := Path(filepath.Dir(path))
	return filepath.Join(folder, filepath.Base(path)), err
}

// files is a file, or every supported file below a folder.
type files struct {
	Reader
	*watcher
	typed string
	root  string // as of the last scan: a link may be pointed elsewhere
	// foreseen is the root that Prefixes told of. The next scan keeps to it, even if a link has been repointed since.
	foreseen string
	folder   string // the part of a path that BaseURL replaces, with its last slash
}

func newFiles(typed string, r Reader) *files {
	return &files{Reader: r, watcher: newWatcher(r.Watch), typed: typed}
}

func (f *files) Scan(ctx context.Context, known Known, skipped *Skipped) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		f.begin(ctx)
		var info fs.FileInfo
		var err error
		f.root, err = Path(cmp.Or(f.foreseen, f.typed))
		if f.foreseen = ""; err == nil {
			info, err = os.Stat(f.root)
		}
		switch {
		case err != nil:
			yield(Item{Name: f.typed, Err: err})
		case info.IsDir():
			f.folder = withSlash(f.root)
			f.scanFolder(ctx, known, skipped, yield)
		default:
			f.folder = withSlash(filepath.Dir(f.root))
			f.add(f.folder)
			if _, ok := parse.ContentType(f.root); !ok && filepath.Ext(f.root) != "" {
				yield(Item{Name: f.root, Err: errors.New("the file's extension is not that of a supported format")})
			} else if item, ready := f.item(ctx, f.root); ready {
				yield(item)
			}
		}
	}
}

// Prefixes leaves a pipe unforeseen, so that nothing reads ahead in it.
func (f *files) Prefixes() []string {
	root, err := Path(f.typed)
	info, missing := os.Stat(root)
	switch {
	case err != nil || missing != nil || !utf8.ValidString(root):
		return nil
	case info.IsDir():
		f.folder = withSlash(root)
	case info.Mode().IsRegular():
		f.folder = withSlash(filepath.Dir(root))
	default:
		return nil
	}
	f.foreseen = root
	return []string{root, f.id(root)}
}

func (f *files) scanFolder(ctx context.Context, known Known, skipped *Skipped, yield func(Item) bool) {
	seen, found, more := map[string]bool{}, 0, true
	_ = filepath.WalkDir(f.root, func(path string, entry fs.DirEntry, err error) error { // errors are yielded, never returned
		switch {
		case err != nil && path != f.root && left(path):
		case err != nil:
			seen[f.id(path)] = true
			more = yield(Item{Name: path, ID: f.id(path), Err: err})
		case path != f.root && isHidden(entry.Name()):
			skipped.Hidden++
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			f.add(path) // before it is listed, so that no new file falls between the two
		case !isSupported(path, entry):
			skipped.Add(path)
		default:
			seen[f.id(path)] = true
			found++
			if item, ready := f.item(ctx, path); ready {
				item.Optional = true
				more = yield(item)
			}
		}
		if !more {
			return fs.SkipAll
		}
		return nil
	})
	if !more {
		return
	}
	var gone []Item
	for _, id := range known.Failures(f.id(f.folder)) {
		if !seen[id] && left(f.path(id)) {
			gone = append(gone, Item{ID: id, Gone: true})
		}
	}
	if id := f.id(f.root); !seen[id] {
		gone = append(gone, Item{ID: id, Gone: true}) // the folder's own failure, if it had one
	}
	// Each is looked for again, since the walk passes over files that may have been ingested by name.
	stored := known.Items(f.folder)
	gone = append(gone, departures(slices.DeleteFunc(slices.Clone(stored), func(path string) bool {
		return found == 0 || seen[f.id(path)] || !left(path) || !f.staysAway(path)
	}))...)
	// A share that is not mounted looks like an empty folder, and may have dropped out during the walk.
	switch entries, err := os.ReadDir(f.root); {
	case err != nil:
		return
	case len(stored) > 0 && (found == 0 || len(entries) == 0):
		yield(warning(f.root, "the folder holds no documents any more; those from before are kept, in case it is not mounted"))
		return
	case found == 0:
		gone = append(gone, warning(f.root, "the folder holds no documents"))
	}
	for _, item := range gone {
		if !yield(item) {
			return
		}
	}
}

// departures describes files that have left. Where several have left an empty folder behind, it may be a mount point.
func departures(paths []string) (items []Item) {
	byFolder := map[string][]string{} // the nearest that is still there
	for _, path := range paths {
		folder := filepath.Dir(path)
		for _, err := os.Lstat(folder); errors.Is(err, fs.ErrNotExist); _, err = os.Lstat(folder) {
			folder = filepath.Dir(folder)
		}
		byFolder[folder] = append(byFolder[folder], path)
	}
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		if entries, err := os.ReadDir(folder); err == nil && len(entries) == 0 && len(byFolder[folder]) > 1 {
			items = append(items, warning(folder, "the folder is suddenly empty; its documents are kept in case it is not mounted, until it is removed or used again"))
			continue
		}
		for _, path := range byFolder[folder] {
			items = append(items, Item{Name: path, Gone: true})
		}
	}
	return items
}

// left reports whether there is certainly no file at the path.
func left(path string) bool {
	info, err := os.Lstat(path)
	if err == nil && info.IsDir() {
		_, err := os.ReadDir(path)
		return err == nil
	}
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// isHidden also covers the lock files that office programs leave beside an open document.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") }

// isSupported refuses pipes and devices too, since opening one could block for ever.
func isSupported(path string, entry fs.DirEntry) bool {
	if _, ok := parse.ContentType(path); !ok || entry.Type().IsRegular() {
		return ok
	}
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular() // opening it will report the error
}

// item describes a file, unless it is still being written or has just been removed.
func (f *files) item(ctx context.Context, path string) (item Item, ready bool) {
	item = Item{Name: path, ID: f.id(path), Open: func() (io.ReadCloser, error) { return os.Open(path) }}
	if !utf8.ValidString(path) {
		item.Err = fmt.Errorf("the name is not UTF-8; rename %q", path)
		return item, true
	}
	item.ContentType, _ = parse.ContentType(path)
	stamp, changed, err := stampOf(path)
	if stamp == "" {
		item.Err = err
		return item, !left(path)
	}
	if !f.settled(path, stamp, changed) {
		return item, false
	}
	// Two writes within one tick of the file system's clock get one stamp, so the tick has to pass first.
	tick := 20 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	if age := time.Since(changed); age >= 0 && age < tick {
		wait.For(ctx, tick-age)
	}
	item.Stamp = item.ID + stamp
	item.Changed = func() bool {
		now, _, _ := stampOf(path)
		return now != stamp
	}
	return item, true
}

// stampOf uses the time of the last change, which no copy or archive tool can set back. A pipe has no stamp.
func stampOf(path string) (stamp string, changed time.Time, err error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return "", changed, err
	}
	return fmt.Sprint(" ", stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()), time.Unix(stat.Ctim.Unix()), nil
}

func (f *files) id(path string) string {
	if f.BaseURL == "" {
		return strings.ToValidUTF8(path, "\uFFFD")
	}
	relative, inside := strings.CutPrefix(path, f.folder)
	if !inside {
		relative = ""
	}
	return withSlash(f.BaseURL) + (&url.URL{Path: relative}).EscapedPath()
}

// path undoes id.
func (f *files) path(id string) string {
	if f.BaseURL == "" {
		return id
	}
	relative, _ := url.PathUnescape(strings.TrimPrefix(id, withSlash(f.BaseURL))) // id escaped it
	return f.folder + relative
}

func withSlash(folder string) string { return strings.TrimSuffix(folder, "/") + "/" }
