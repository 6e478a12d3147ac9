package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/gorilla/websocket"
	"golang.org/x/sys/unix"
)

// The empty server shows what the socket and the disk allow. It gives every message
// the same reply, of one document's size. It is this program, started again.
const (
	emptyAddressVariable = "VARO_BENCH_EMPTY_SERVER"
	// SyncText in a request has the empty server first overwrite a block and sync it.
	SyncText = "sync a block"
)

type empty struct{ *process }

// StartEmpty starts the empty server. The program must run through Main.
func StartEmpty(ctx context.Context, o Options) (Target, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	server, err := newProcess(o.Dir)
	if err != nil {
		return nil, err
	}
	e, cmd := empty{server}, exec.Command(self)
	cmd.Dir, cmd.Env = server.dir, append(os.Environ(), fmt.Sprintf("%s=127.0.0.1:%d", emptyAddressVariable, server.port))
	err = server.start(ctx, cmd, func() error {
		c, err := e.Connect(ctx, AsRoot)
		if err == nil {
			c.Close()
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	return e, nil
}

func (empty) Title() string   { return "An empty server" }
func (empty) SpeaksSQL() bool { return false }

func (e empty) Connect(ctx context.Context, _ Transport) (Client, error) {
	return dialSocket(ctx, fmt.Sprintf("ws://127.0.0.1:%d", e.port))
}

func serveEmpty(address string) error {
	reply, err := cbor.Marshal(map[string]any{"result": []any{map[string]any{"status": "OK", "result": make([]byte, 400)}}})
	if err != nil {
		return err
	}
	const blocks, blockBytes = 4096, 256
	file, err := os.Create("log")
	if err != nil {
		return err
	}
	// A block at a time, or the kernel would cache the file in large pages and write those back whole.
	for i := 0; i < blocks && err == nil; i++ {
		_, err = file.Write(reply[:blockBytes])
	}
	if err = errors.Join(err, file.Sync()); err != nil {
		return err
	}
	server := http.Server{Addr: address, ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		for block := int64(0); err == nil; block = (block + 1) % blocks {
			var message []byte
			if _, message, err = conn.ReadMessage(); bytes.Contains(message, []byte(SyncText)) {
				_, err = file.WriteAt(reply[:blockBytes], block*blockBytes)
				err = errors.Join(err, unix.Fdatasync(int(file.Fd())))
			}
			if err == nil {
				err = conn.WriteMessage(websocket.BinaryMessage, reply)
			}
		}
		log.Print(err)
	})}
	return server.ListenAndServe()
}
