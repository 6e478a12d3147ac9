package backup

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/varodb/varo/kv/storedir"
)

// The archive's folders.
const (
	timelineFolder = "timelines/"
	segmentFolder  = "log/"
	baseFolder     = "bases/"
	ingestFolder   = "ingests/"
	chunkFolder    = "data/"
)

const noLimit = math.MaxUint64

// Timeline is one unbroken history of commits, written by one store.
type Timeline struct {
	ID int
	// Parent is the timeline that holds the commits up to Start, or 0 if none does.
	Parent int
	Start  uint64
	Began  time.Time
	Kind   storedir.Kind
	// Token is the random name by which the writing store knows its timeline.
	Token string
	// Volumes is the ID of a tiered store's volumes.
	Volumes string `json:",omitempty"`
}

func timelineName(id int) string { return fmt.Sprintf("%s%08d", timelineFolder, id) }

// entry is any object but a timeline. Its name has the form
// folder/timeline-seq-tag, so names sort in commit order.
type entry struct {
	name     string
	size     int64
	timeline int
	// seq is a segment's first commit, or the last that the others may hold.
	seq uint64
	// tag is the time of that commit for a base or an ingest, random for a chunk,
	// and 0 for a segment: whoever writes the next segment must use the same name.
	tag int64
}

const entryPattern = "%08d-%016x-%016x"

func entryName(folder string, timeline int, seq uint64, tag int64) string {
	return folder + fmt.Sprintf(entryPattern, timeline, seq, tag)
}

func timelinePrefix(folder string, timeline int) string {
	return fmt.Sprintf("%s%08d-", folder, timeline)
}

// list returns a folder's entries that have the prefix and sort after a name.
func (a *Archive) list(ctx context.Context, folder, prefix, after string) (entries []entry, err error) {
	found, err := a.objects.List(ctx, prefix, after)
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", folder, err)
	}
	for _, object := range found {
		e := entry{name: object.Name, size: object.Size}
		_, err := fmt.Sscanf(e.name, folder+entryPattern, &e.timeline, &e.seq, &e.tag)
		if err == nil && e.name == entryName(folder, e.timeline, e.seq, e.tag) {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func (a *Archive) listOf(ctx context.Context, folder string, timeline int) ([]entry, error) {
	return a.list(ctx, folder, timelinePrefix(folder, timeline), "")
}

// timelines returns the timelines from the given one on, in order.
func (a *Archive) timelines(ctx context.Context, from int) (timelines []Timeline, err error) {
	found, err := a.objects.List(ctx, timelineFolder, "")
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", timelineFolder, err)
	}
	for _, object := range found {
		var t Timeline
		if _, err := fmt.Sscanf(object.Name, timelineFolder+"%d", &t.ID); err != nil || object.Name != timelineName(t.ID) || t.ID < from {
			continue
		}
		if err := a.readJSON(ctx, object.Name, &t); err != nil {
			return nil, err
		}
		timelines = append(timelines, t)
	}
	return timelines, nil
}

// manifest lists the files of a base or of an ingested commit.
type manifest struct {
	// From is a commit that a base is sure to hold. Replay may start after it.
	From  uint64
	Taken time.Time
	Files []file
}

func (m manifest) bytes() (total int64) {
	for _, f := range m.Files {
		total += f.Size
	}
	return total
}

// catalog is an archive's timelines and bases.
type catalog struct {
	timelines []Timeline
	bases     []entry
}

func (a *Archive) catalog(ctx context.Context) (c catalog, err error) {
	if c.timelines, err = a.timelines(ctx, 0); err != nil {
		return c, err
	}
	if len(c.timelines) == 0 {
		return c, ErrNoBackup
	}
	c.bases, err = a.list(ctx, baseFolder, baseFolder, "")
	return c, err
}

func (c catalog) timeline(id int) (Timeline, error) {
	i := slices.IndexFunc(c.timelines, func(t Timeline) bool { return t.ID == id })
	if i < 0 {
		return Timeline{}, fmt.Errorf("the archive has no timeline %d", id)
	}
	return c.timelines[i], nil
}

func (c catalog) basesOf(timeline int) []entry {
	return slices.DeleteFunc(slices.Clone(c.bases), func(e entry) bool { return e.timeline != timeline })
}

// leg is a timeline's commits up to limit.
type leg struct {
	timeline Timeline
	limit    uint64
}

// route is a way to a moment: a base, if it has one, and the legs from there.
type route struct {
	base *entry
	legs []leg
}

// complete tells whether the route starts at a base or at the empty store.
func (r route) complete() bool { return r.base != nil || r.legs[0].timeline.Start == 0 }

// route goes back from a moment of a timeline to the nearest base.
func (c catalog) route(t Timeline, unixNano int64) (r route, err error) {
	for limit := uint64(noLimit); ; {
		r.legs = slices.Insert(r.legs, 0, leg{t, limit})
		for _, base := range slices.Backward(c.basesOf(t.ID)) {
			if base.seq <= limit && base.tag <= unixNano {
				r.base = &base
				return r, nil
			}
		}
		if t.Parent == 0 {
			return r, nil
		}
		limit = min(limit, t.Start)
		if t, err = c.timeline(t.Parent); err != nil {
			return r, err
		}
	}
}

// segmentsFor returns those of a timeline's segments that may hold the commits
// after one, up to limit.
func segmentsFor(segments []entry, after, limit uint64) []entry {
	for len(segments) > 1 && segments[1].seq <= after+1 {
		segments = segments[1:]
	}
	for len(segments) > 0 && segments[len(segments)-1].seq > limit {
		segments = segments[:len(segments)-1]
	}
	return segments
}

func gap(timeline int, first, last uint64) error {
	return fmt.Errorf("%w: commits %d to %d of timeline %d are missing", ErrGap, first, last, timeline)
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
