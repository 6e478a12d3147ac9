package main

import (
	"io"
	"net"
	"net/url"
	"sync/atomic"
)

// proxy counts the round trips to a server: each time that it answers after it was sent something.
type proxy struct {
	net.Listener
	url        string
	roundTrips atomic.Int64
}

func startProxy(storeURL string) (*proxy, error) {
	u, err := url.Parse(storeURL)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	server := u.Host
	u.Host = listener.Addr().String()
	p := &proxy{Listener: listener, url: u.String()}
	go func() {
		for client, err := p.Accept(); err == nil; client, err = p.Accept() {
			go p.relay(client, server)
		}
	}()
	return p, nil
}

// relay drops its errors, which the node meets as a broken connection.
func (p *proxy) relay(client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var asked atomic.Bool
	go func() {
		_, _ = io.Copy(server, io.TeeReader(client, onWrite(func() { asked.Store(true) })))
		_ = server.Close()
	}()
	_, _ = io.Copy(client, io.TeeReader(server, onWrite(func() {
		if asked.Swap(false) {
			p.roundTrips.Add(1)
		}
	})))
}

type onWrite func()

func (f onWrite) Write(b []byte) (int, error) {
	f()
	return len(b), nil
}
