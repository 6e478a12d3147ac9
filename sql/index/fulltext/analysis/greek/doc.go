// Package greek is Snowball's stemmer for Greek, which the snowballstem module
// lacks. It is under the licence in COPYING, and is made from Snowball's source:
//
//	snowball algorithms/greek.sbl -go -o stem -gop greek -gor github.com/blevesearch/snowballstem
//	gofmt -s -w stem.go
package greek
