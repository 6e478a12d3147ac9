package backup

import (
	"context"
	"slices"
	"time"
)

// Pruned counts what Prune has deleted.
type Pruned struct {
	Objects int
	Bytes   int64
}

// Prune deletes what no restore to since, or to a later moment, needs. It is
// safe beside a running server, and if it is cut off it can be run again.
func (a *Archive) Prune(ctx context.Context, since time.Time) (pruned Pruned, err error) {
	c, err := a.catalog(ctx)
	if err != nil {
		return pruned, err
	}
	floors, err := a.floors(ctx, c, since)
	if err != nil {
		return pruned, err
	}
	for _, t := range c.timelines {
		if err := a.pruneTimeline(ctx, t, c.basesOf(t.ID), floors, &pruned); err != nil {
			return pruned, err
		}
	}
	return pruned, a.pruneChunks(ctx, c, floors, &pruned)
}

// floors returns the oldest base to keep of each timeline that is still needed.
// The zero entry keeps all of a timeline.
func (a *Archive) floors(ctx context.Context, c catalog, since time.Time) (map[int]entry, error) {
	floors := make(map[int]entry)
	for i, t := range c.timelines {
		if i < len(c.timelines)-1 && !c.timelines[i+1].Began.After(since) {
			// It had been replaced by then, but its server may have run on.
			s, err := a.summarize(ctx, t, nil)
			if err != nil {
				return nil, err
			}
			if s.LastTime.Before(since) {
				continue
			}
		}
		r, err := c.route(t, since.UnixNano())
		if err != nil {
			return nil, err
		}
		for i, leg := range r.legs {
			var floor entry
			if i == 0 && r.base != nil {
				floor = *r.base
			}
			if old, ok := floors[leg.timeline.ID]; !ok || floor.name < old.name {
				floors[leg.timeline.ID] = floor
			}
		}
	}
	return floors, nil
}

// pruneTimeline deletes bases, then segments, then ingests, so that nothing is
// left naming what has gone. A timeline's own record stays, to keep its number.
func (a *Archive) pruneTimeline(ctx context.Context, t Timeline, bases []entry, floors map[int]entry, pruned *Pruned) error {
	floor, needed := floors[t.ID]
	if needed && floor.name == "" {
		return nil
	}
	segments, err := a.listOf(ctx, segmentFolder, t.ID)
	if err != nil {
		return err
	}
	ingests, err := a.listOf(ctx, ingestFolder, t.ID)
	if err != nil {
		return err
	}
	if needed {
		var m manifest
		if err := a.readJSON(ctx, floor.name, &m); err != nil {
			return err
		}
		first := m.From + 1
		if kept := segmentsFor(segments, m.From, noLimit); len(kept) > 0 {
			first = min(first, kept[0].seq)
		}
		isKept := func(e entry) bool { return e.seq >= first }
		bases = slices.DeleteFunc(bases, func(e entry) bool { return e.name >= floor.name })
		segments, ingests = slices.DeleteFunc(segments, isKept), slices.DeleteFunc(ingests, isKept)
	}
	for _, doomed := range [][]entry{bases, segments, ingests} {
		if err := a.delete(ctx, doomed, pruned); err != nil {
			return err
		}
	}
	return nil
}

// pruneChunks deletes the chunks that no manifest names. It spares those after
// a timeline's newest base in c, whose manifest may yet be written.
func (a *Archive) pruneChunks(ctx context.Context, c catalog, floors map[int]entry, pruned *Pruned) error {
	named := make(map[string]bool)
	for _, folder := range []string{baseFolder, ingestFolder} {
		manifests, err := a.list(ctx, folder, folder, "")
		if err != nil {
			return err
		}
		for _, e := range manifests {
			var m manifest
			if err := a.readJSON(ctx, e.name, &m); err != nil {
				return err
			}
			for _, f := range m.Files {
				for _, chunk := range f.Chunks {
					named[chunk.Object] = true
				}
			}
		}
	}
	for _, t := range c.timelines {
		chunks, err := a.listOf(ctx, chunkFolder, t.ID)
		if err != nil {
			return err
		}
		_, needed := floors[t.ID]
		bases := c.basesOf(t.ID)
		chunks = slices.DeleteFunc(chunks, func(e entry) bool {
			return named[e.name] || needed && (len(bases) == 0 || e.seq > bases[len(bases)-1].seq)
		})
		if err := a.delete(ctx, chunks, pruned); err != nil {
			return err
		}
	}
	return nil
}

func (a *Archive) delete(ctx context.Context, doomed []entry, pruned *Pruned) (err error) {
	c := newPool(downloadWorkers).crew(ctx)
	for i := 0; i < len(doomed) && err == nil; i++ {
		err = c.start(nil, func(*buffer) error { return a.objects.Delete(c.ctx, doomed[i].name) })
		pruned.Objects, pruned.Bytes = pruned.Objects+1, pruned.Bytes+doomed[i].size
	}
	return c.finish(err)
}
