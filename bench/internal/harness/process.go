package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// process is a server that bench started, with a directory that goes with it.
type process struct {
	dir    string
	port   int
	cmd    *exec.Cmd
	exited chan struct{}
}

const (
	startTimeout = 30 * time.Second
	stopTimeout  = 30 * time.Second
)

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// newProcess reserves a directory and a loopback port.
func newProcess(parent string) (*process, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "varo-bench-")
	if err != nil {
		return nil, err
	}
	dir, err = filepath.Abs(dir)
	return &process{dir: dir, port: port}, err
}

// start runs cmd and returns once ready succeeds.
func (p *process) start(ctx context.Context, cmd *exec.Cmd, ready func() error) error {
	logPath := filepath.Join(p.dir, "server.log")
	output, err := os.Create(logPath)
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = output, output
	if err := errors.Join(cmd.Start(), output.Close()); err != nil {
		return err
	}
	p.cmd, p.exited = cmd, make(chan struct{})
	go func() {
		_ = cmd.Wait() // An early exit shows as failed requests.
		close(p.exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for err = ready(); err != nil; err = ready() {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-p.exited:
		case <-ctx.Done():
		}
		written, _ := os.ReadFile(logPath)
		return fmt.Errorf("%w\n%s", err, written)
	}
	return nil
}

func (p *process) PID() int { return p.cmd.Process.Pid }

func (p *process) Stop() error {
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(syscall.SIGINT) // It may have exited.
		select {
		case <-p.exited:
		case <-time.After(stopTimeout):
			_ = p.cmd.Process.Kill()
			<-p.exited
		}
	}
	return os.RemoveAll(p.dir)
}

// AwaitIdle waits, for a while, until the server has done the work that loading
// left it, such as merging an index. It cannot tell for an unknown process.
func AwaitIdle(ctx context.Context, pid int) {
	const window, patience = 150 * time.Millisecond, 3 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ctx.Err() == nil {
		before := BusySeconds(pid)
		time.Sleep(window)
		if BusySeconds(pid)-before < window.Seconds()/10 {
			return
		}
	}
}

// BusySeconds is the CPU time of a process and its children.
func BusySeconds(pid int) (total float64) {
	for _, proc := range family(pid) {
		if stat, err := proc.Stat(); err == nil {
			total += stat.CPUTime()
		}
	}
	return total
}

// family returns a process and its children, as far as they can be read.
func family(pid int) []procfs.Proc {
	all, _ := procfs.AllProcs()
	return slices.DeleteFunc(all, func(proc procfs.Proc) bool {
		stat, err := proc.Stat()
		return err != nil || pid == 0 || proc.PID != pid && stat.PPID != pid
	})
}

// ResidentBytes returns the greater of the most that a process has had resident,
// and what it and its children have now, counting shared pages once. It returns
// 0 for a process that cannot be read.
func ResidentBytes(pid int) uint64 {
	var peak, now uint64
	for _, proc := range family(pid) {
		if maps, err := proc.ProcSMapsRollup(); err == nil {
			now += maps.Pss
		}
		if status, err := proc.NewStatus(); err == nil && proc.PID == pid {
			peak = status.VmHWM
		}
	}
	return max(peak, now)
}
