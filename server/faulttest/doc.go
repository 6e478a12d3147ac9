// Package faulttest holds tests that run the real varo binary and use it as
// clients do. They kill it under load, and check concurrent histories for
// serializability. They run on each durable backend that the build has.
//
//	go test -tags rocksdb ./server/faulttest -run Kill -rounds 200 -seed 7 -timeout 1h
package faulttest
