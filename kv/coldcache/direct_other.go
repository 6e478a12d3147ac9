//go:build !linux

package coldcache

const directFlag = 0
