// Package tikv keeps a shared store in a TiKV cluster of its own, through the
// official client. It needs the build tag tikv.
//
// TiKV gives snapshot isolation, which is enough: every round writes the head
// that it read, so of two rounds after one commit only one succeeds.
//
//	'h'                    → the id of the last commit
//	'f'                    → the format and the floor
//	'l' seq, part          → an entry of the log
//	'n' key, part          → a note
//	'd' key, ^seq, part    → a version
//
// Keys are escaped so that they keep their order, and long values are cut in parts.
package tikv
