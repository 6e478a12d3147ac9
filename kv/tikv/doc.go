// Package tikv keeps a shared store in TiKV, if the build has the tag tikv.
//
// Each call of the backend is one optimistic transaction. Snapshot isolation is
// enough, since all that a round rests on is guarded by the head, which every
// round writes. After the store's prefix, a key is one of these:
//
//	h                  the last commit
//	f                  the format, and the floor
//	c                  the ranges that commits have deleted, until they are swept
//	l seq              an entry of the log
//	d key              a key's newest version
//	o length key seq   the version that ended at seq
//	g seq n            a d or o key that may go once the floor reaches seq
//	n slot             some notes
//	p id n             a piece of a large value
//	t                  when TiKV's own old versions were last collected
//
// So the usual read is one batched get, however many versions its keys have.
package tikv
