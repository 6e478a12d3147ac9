package main

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"

	"github.com/varodb/varo/bench/internal/harness"
)

var workloads = []struct {
	name string
	run  func(*trial) (result string, err error)
}{
	{"fan-out", fanOut}, {"latency", latency}, {"writes", writeCost}, {"idle", idleMemory},
}

func everything(int) harness.Request { return harness.SurrealQL("LIVE SELECT * FROM message") }

// fanOut has every connection hear every write. Its time runs until the last
// notification has been read, and writers stay at most a window ahead of that.
func fanOut(t *trial) (string, error) {
	const writerCount, windowWrites = 8, 128
	writers, err := t.writers(writerCount)
	if err == nil {
		err = t.subscribe(t.connections, everything)
	}
	if err != nil {
		return "", err
	}
	began := time.Now()
	writes, err := t.drive(writers, t.duration, func(c harness.Client, write int) (bool, error) {
		if err := t.await((write - windowWrites) * t.connections); err != nil {
			return false, err
		}
		return true, t.write(c, write, 0)
	})
	if err == nil {
		err = t.await(writes * t.connections)
	}
	return fmt.Sprintf("%.0f deliveries a second to %d connections", float64(t.heard.Load())/time.Since(began).Seconds(), t.connections), err
}

// scatter spreads consecutive writes over the rooms and their connections.
func (t *trial) scatter(write int) int { return write * 7919 % t.rooms }

// latency writes on a schedule. A client cannot see the commit, which lies
// between the sending of a write and its reply, so it times from both.
func latency(t *trial) (string, error) {
	const writerCount = 64
	warmUp := t.writeRate / 2
	total := warmUp + int(t.duration.Seconds()*float64(t.writeRate))
	sent, answered, heard := make([]time.Duration, total), make([]time.Duration, total), make([]atomic.Int64, total)
	origin := time.Now()
	t.onHeard = func(write int) { heard[write].Store(int64(time.Since(origin))) }
	writers, err := t.writers(writerCount)
	if err == nil {
		err = t.subscribeToRooms()
	}
	if err != nil {
		return "", err
	}
	began := time.Now()
	taken, err := t.drive(writers, 3*t.duration, func(c harness.Client, write int) (bool, error) {
		if write >= total {
			return false, nil
		}
		time.Sleep(time.Duration(write)*time.Second/time.Duration(t.writeRate) - time.Since(began))
		sent[write] = time.Since(origin)
		err := t.write(c, write, t.scatter(write))
		answered[write] = time.Since(origin)
		return true, err
	})
	writes, elapsed := min(taken, total), time.Since(began)
	if err == nil {
		err = t.await(writes)
	}
	if err != nil {
		return "", err
	}
	since := func(start []time.Duration) string {
		var delays []time.Duration
		for write := min(warmUp, writes/2); write < writes; write++ {
			delays = append(delays, max(0, time.Duration(heard[write].Load())-start[write]))
		}
		slices.Sort(delays)
		return fmt.Sprintf("%.2f / %.2f ms", delays[len(delays)/2].Seconds()*1000, delays[len(delays)*99/100].Seconds()*1000)
	}
	return fmt.Sprintf("at %.0f writes a second and %d subscriptions, p50 / p99 is %s from sending the write and %s from its reply",
		float64(writes)/elapsed.Seconds(), t.rooms, since(sent), since(answered)), nil
}

// writeCost compares write rates without subscribers, with subscribers to other
// rooms, and with one for each write. It alternates them, since the store grows.
func writeCost(t *trial) (string, error) {
	const writerCount, rounds = 32, 3
	var alone, passed, delivered float64
	expected := 0
	for range rounds {
		writers, err := t.writers(writerCount)
		if err != nil {
			return "", err
		}
		timed := func(rate *float64, firstRoom int, notifies bool) error {
			harness.AwaitIdle(t.ctx, t.target.PID())
			began := time.Now()
			writes, err := t.drive(writers, t.duration/rounds, func(c harness.Client, write int) (bool, error) {
				return true, t.write(c, write, firstRoom+t.scatter(write))
			})
			if err == nil && notifies {
				expected += writes
				err = t.await(expected)
			}
			*rate += float64(writes) / time.Since(began).Seconds() / rounds
			return err
		}
		if err = timed(&alone, 0, false); err == nil {
			err = t.subscribeToRooms()
		}
		if err == nil {
			err = timed(&passed, t.rooms, false)
		}
		if err == nil {
			err = timed(&delivered, 0, true)
		}
		if t.close(); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%.0f a second with no subscriber; with %d subscriptions on %d connections, %.0f (%.0f%%) that match none and %.0f (%.0f%%) that each match one",
		alone, t.rooms, t.roomConnections, passed, 100*passed/alone, delivered, 100*delivered/alone), nil
}

// idleMemory measures the growth after a first batch of connections, which uses
// up the memory that the server had spare.
func idleMemory(t *trial) (string, error) {
	const batches = 4
	if t.target.PID() == 0 {
		return "needs -surreal-pid", nil
	}
	server, err := procfs.NewProc(t.target.PID())
	if err == nil {
		_, err = t.writers(1)
	}
	var resident [2]float64
	for i, connections := range []int{t.connections, batches * t.connections} {
		if err == nil {
			err = t.subscribe(connections, everything)
		}
		if err == nil {
			var status procfs.ProcStatus
			status, err = server.NewStatus()
			resident[i] = float64(status.VmRSS)
		}
	}
	return fmt.Sprintf("%.1f KB resident for each of %d connections with a subscription", (resident[1]-resident[0])/1000/batches/float64(t.connections), batches*t.connections), err
}
