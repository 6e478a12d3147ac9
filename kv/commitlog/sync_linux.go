package commitlog

import (
	"os"
	"syscall"
)

// syncData skips the file's times, which would cost a journal commit.
func syncData(file *os.File) error {
	for {
		if err := syscall.Fdatasync(int(file.Fd())); err != syscall.EINTR {
			return os.NewSyscallError("fdatasync", err)
		}
	}
}
