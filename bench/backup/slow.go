//go:build rocksdb && linux

package main

/*
#define _GNU_SOURCE
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long delay_us, slow_reads;

// This takes the place of the C library's pread, through which RocksDB reads its tables.
ssize_t pread(int fd, void* into, size_t size, off_t offset) {
  if (delay_us > 0) {
    char link[32], path[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/slow-volume/")) {
      slow_reads++;
      usleep(delay_us);
    }
  }
  return syscall(SYS_pread64, fd, into, size, offset);
}

static void set_delay(long us) { delay_us = us; }
static long take_reads(void) { return atomic_exchange(&slow_reads, 0); }
*/
import "C"

import "time"

// slowFolder marks the paths whose reads are delayed.
const slowFolder = "/slow-volume/"

func setReadDelay(d time.Duration) { C.set_delay(C.long(d.Microseconds())) }

// takeSlowReads counts the delayed reads since the last call.
func takeSlowReads() int64 { return int64(C.take_reads()) }
