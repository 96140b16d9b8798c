package manifest

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/git-pkgs/gitignore"

	"github.com/celgate/celgate/policies/manifest/yamldoc"
)

// Repository reads folders as people keep them, with much beside policies and manifests. It counts what is not used.
// The zero value is ready, and it is safe for concurrent use.
type Repository struct {
	// Exclude holds patterns in the syntax of .gitignore, by the folder that they are relative to.
	// Those under "" are relative to the working folder, and to each folder that is named.
	Exclude map[string][]string

	mutex sync.Mutex
	// used has each file that was found, and whether anything was taken from it.
	used     map[string]bool
	excluded map[string]bool
}

// Read is like ReadPaths, but marks what it finds in folders as Found. It leaves out what .gitignore files and Exclude name,
// dangling links, and the patches of kustomizations, which are only parts of objects.
func (r *Repository) Read(paths []string, stdin io.Reader) ([]Source, error) {
	sources, err := (&walk{stdin: stdin, repository: r}).read(paths)
	patches := patchesAmong(sources)
	return slices.DeleteFunc(sources, func(s Source) bool {
		if s.Found {
			r.passOver(s.Name)
		}
		return s.Found && patches[filepath.Clean(s.Name)]
	}), err
}

// passOver counts a file as unused until Use is called for it.
func (r *Repository) passOver(name string) { r.note(name, false) }

// Use notes that something was taken from a file.
func (r *Repository) Use(name string) { r.note(name, true) }

func (r *Repository) note(name string, used bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.used == nil {
		r.used = map[string]bool{}
	}
	r.used[name] = r.used[name] || used
}

// PassedOver counts the files that nothing was taken from, and the files and folders that a pattern left out.
func (r *Repository) PassedOver() (unused, excluded int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, used := range r.used {
		if !used {
			unused++
		}
	}
	return unused, len(r.excluded)
}

// folder is what a walk knows of the folder that it is in.
type folder struct {
	// path is absolute, with slashes and without the first, as the matchers want it.
	path              string
	ignored, excluded *gitignore.Matcher
	// isChart is set beside a Chart.yaml, and holdsTemplates anywhere below that chart's templates.
	isChart, holdsTemplates bool
}

func matcherPath(path string) string { return strings.Trim(filepath.ToSlash(Absolute(path)), "/") }

// enter gathers the patterns that apply to a named path. To name a folder that they leave out is to ask for it all the same.
func (r *Repository) enter(named string) folder {
	if r == nil {
		return folder{}
	}
	f := folder{path: matcherPath(named), ignored: gitignore.New(""), excluded: gitignore.New("")}
	for _, above := range foldersAbove(Absolute(named)) {
		f.ignored.AddFromFile(filepath.Join(above, ".gitignore"), matcherPath(above))
	}
	if f.ignored.MatchPath(f.path, true) {
		f.ignored = gitignore.New("")
	}
	for _, base := range slices.Sorted(maps.Keys(r.Exclude)) {
		f.excluded.AddPatterns([]byte(strings.Join(r.Exclude[base], "\n")), matcherPath(base))
	}
	if f.excluded.MatchPath(f.path, true) {
		f.excluded = gitignore.New("")
	}
	f.excluded.AddPatterns([]byte(strings.Join(r.Exclude[""], "\n")), f.path)
	return f
}

// foldersAbove lists the parents of a path within its git repository, the outermost first. Outside a repository there are none.
func foldersAbove(path string) (above []string) {
	for {
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
			return above
		}
		if filepath.Dir(path) == path {
			return nil
		}
		path = filepath.Dir(path)
		above = slices.Insert(above, 0, path)
	}
}

// descend gives what is known within a folder that has these entries.
func (r *Repository) descend(p place, entries []fs.DirEntry) folder {
	if r == nil {
		return folder{}
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	inside, name := p.folder, filepath.Base(p.name)
	if !p.named {
		inside.path += "/" + name
	}
	inside.isChart, inside.holdsTemplates = has("Chart.yaml"), p.folder.holdsTemplates || p.folder.isChart && name == "templates"
	if has(".gitignore") {
		inside.ignored.AddFromFile(filepath.Join(p.name, ".gitignore"), inside.path)
	}
	return inside
}

func (r *Repository) leavesOut(p place, isFolder bool) bool {
	if r == nil {
		return false
	}
	path := p.folder.path + "/" + filepath.Base(p.name)
	if !p.folder.ignored.MatchPath(path, isFolder) && !p.folder.excluded.MatchPath(path, isFolder) {
		return false
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.excluded == nil {
		r.excluded = map[string]bool{}
	}
	r.excluded[path] = true
	return true
}

// patchesAmong gives the names of the files that a kustomization uses as patches.
func patchesAmong(sources []Source) map[string]bool {
	patches := map[string]bool{}
	for _, source := range sources {
		name := filepath.Base(source.Name)
		if name != "kustomization.yaml" && name != "kustomization.yml" || !bytes.Contains(source.Data, []byte("patches")) {
			continue
		}
		root, _, _ := yamldoc.Parse(string(source.Data)) // One that does not parse names no patches.
		if root == nil {
			continue
		}
		for _, list := range root.Fields {
			for i := 0; strings.HasPrefix(list.Key, "patches") && i < len(list.Value.Items); i++ {
				item := list.Value.Items[i]
				patches[filepath.Join(filepath.Dir(source.Name), cmp.Or(item.GetString("path"), item.GetString()))] = true
			}
		}
	}
	return patches
}
