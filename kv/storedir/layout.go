package storedir

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ColdFolder holds the table files on the cold volume, and begins their names.
const ColdFolder = "cold"

const tiersName = "VARO.tiers"

// Layout is where a store's files lie. Cold and Log are empty unless those
// files have volumes of their own.
type Layout struct{ Dir, Cold, Log string }

// tiers is recorded in each directory of a tiered store. It holds no paths, so
// a volume may be mounted anywhere.
type tiers struct {
	ID        string
	Role      string
	Cold, Log bool
}

const localRole = "local"

// volume is a directory beside the store's own. Its role is its URL parameter.
type volume struct{ role, dir string }

func (l Layout) volumes() (volumes []volume) {
	for _, v := range []volume{{"cold", l.Cold}, {"wal", l.Log}} {
		if v.dir != "" {
			volumes = append(volumes, v)
		}
	}
	return volumes
}

// Separate fails if one directory is another, or lies inside it.
func (l Layout) Separate() error {
	var seen []string
	for _, v := range append(l.volumes(), volume{dir: l.Dir}) {
		path, err := filepath.Abs(v.dir)
		if err != nil {
			return err
		}
		path += string(filepath.Separator)
		for _, other := range seen {
			if strings.HasPrefix(path, other) || strings.HasPrefix(other, path) {
				return fmt.Errorf("each tier needs a directory of its own, and %s overlaps %s", path, other)
			}
		}
		seen = append(seen, path)
	}
	return nil
}

// LogHome is the directory that holds the log's folder.
func (l Layout) LogHome() string { return cmp.Or(l.Log, l.Dir) }

// Path is where the file with a slash-separated name lies.
func (l Layout) Path(name string) (string, error) {
	switch cold := strings.HasPrefix(name, ColdFolder+"/"); {
	case !filepath.IsLocal(name):
		return "", fmt.Errorf("%q cannot be a store's file", name)
	case cold && l.Cold == "":
		return "", errors.New("the store has a cold tier: add cold=DIR and hot-size=SIZE to its URL")
	case cold:
		return filepath.Join(l.Cold, name), nil
	}
	return filepath.Join(l.Dir, name), nil
}

// VolumeID returns what ties the volumes to their store, or "" if they are unused.
func (l Layout) VolumeID() (id string, err error) {
	for _, v := range l.volumes() {
		var found tiers
		switch err := ReadJSON(filepath.Join(v.dir, tiersName), &found); {
		case err != nil:
			return "", err
		case found.ID == "":
			if err := requireUnused(v.dir); err != nil {
				return "", err
			}
		case found.Role != v.role:
			return "", fmt.Errorf("%s=%s holds a store's %s files", v.role, v.dir, found.Role)
		case id != "" && id != found.ID:
			return "", fmt.Errorf("%s and %s belong to different stores", l.Cold, l.Log)
		default:
			id = found.ID
		}
	}
	return id, nil
}

// Claim locks all the directories, and checks that they are the ones that the
// store was created with. Closing the result releases the locks.
func (l Layout) Claim(kind Kind) (io.Closer, error) { return l.claim(kind, "") }

// Adopt is Claim for an empty local directory and the volumes with the given ID.
func (l Layout) Adopt(kind Kind, volumeID string) (io.Closer, error) { return l.claim(kind, volumeID) }

func (l Layout) claim(kind Kind, adopted string) (io.Closer, error) {
	first, err := Claim(l.Dir, kind)
	if err != nil {
		return nil, err
	}
	held := locks{first}
	recorded, err := l.check(adopted)
	for _, v := range l.volumes() {
		if err == nil {
			var next io.Closer
			if next, err = Lock(v.dir); err == nil {
				held = append(held, next)
			}
		}
	}
	if err == nil && recorded.ID != "" {
		err = l.record(recorded)
	}
	if err != nil {
		return nil, errors.Join(err, held.Close())
	}
	return held, nil
}

func (l Layout) check(adopted string) (recorded tiers, err error) {
	if err := ReadJSON(filepath.Join(l.Dir, tiersName), &recorded); err != nil {
		return recorded, err
	}
	id, err := l.VolumeID()
	if err != nil {
		return recorded, err
	}
	contents, err := Contents(l.Dir)
	if err != nil {
		return recorded, err
	}
	isNew, tiered := len(contents) == 0, len(l.volumes()) > 0
	if isNew && recorded.ID == "" && tiered {
		recorded = tiers{ID: cmp.Or(adopted, rand.Text()), Cold: l.Cold != "", Log: l.Log != ""}
	}
	switch {
	case recorded.Cold && l.Cold == "":
		return recorded, fmt.Errorf("%s has a cold tier: add cold=DIR and hot-size=SIZE to its URL", l.Dir)
	case recorded.Log && l.Log == "":
		return recorded, fmt.Errorf("%s keeps its log on another volume: add wal=DIR to its URL", l.Dir)
	case !recorded.Cold && l.Cold != "", !recorded.Log && l.Log != "":
		return recorded, fmt.Errorf("%s was created without that tier: to add one, restore a backup into a new store", l.Dir)
	case isNew && id != "" && id != adopted:
		return recorded, fmt.Errorf("%s is empty but the other volumes hold a store: if the local disk was lost, recover it with varo restore", l.Dir)
	case id != "" && id != recorded.ID:
		return recorded, fmt.Errorf("the volumes belong to another store than %s", l.Dir)
	case isNew:
		return recorded, nil
	}
	for _, v := range l.volumes() {
		if _, err := os.Stat(filepath.Join(v.dir, tiersName)); err != nil {
			return recorded, fmt.Errorf("%s=%s does not hold this store's tier; is the volume mounted? %w", v.role, v.dir, err)
		}
	}
	return recorded, nil
}

func (l Layout) record(recorded tiers) error {
	for _, v := range append([]volume{{localRole, l.Dir}}, l.volumes()...) {
		path := filepath.Join(v.dir, tiersName)
		_, err := os.Stat(path)
		if recorded.Role = v.role; errors.Is(err, fs.ErrNotExist) {
			err = WriteJSON(path, recorded)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type locks []io.Closer

func (l locks) Close() (err error) {
	for _, held := range l {
		err = errors.Join(err, held.Close())
	}
	return err
}

// Contents names what dir holds besides its markers and its lock.
func Contents(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name := entry.Name(); !isScaffold(name) && name != markerName && name != tiersName {
			names = append(names, name)
		}
	}
	return names, err
}

// Erase makes dir unused. The file called last goes after the other contents,
// so it can mark them as worthless until then.
func Erase(dir, last string) error {
	names, err := Contents(dir)
	for _, name := range names {
		if name != last && err == nil {
			err = os.RemoveAll(filepath.Join(dir, name))
		}
	}
	for _, name := range []string{tiersName, last, markerName} {
		if name != "" && err == nil {
			err = os.RemoveAll(filepath.Join(dir, name))
		}
	}
	return err
}

// ReadJSON leaves into as it is if there is no file at path.
func ReadJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// WriteJSON is WriteFile for a value.
func WriteJSON(path string, value any) error {
	return WriteFile(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}
