//go:build tikv

package tikv

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	pingcaplog "github.com/pingcap/log"
	"github.com/tikv/client-go/v2/config"
	client "github.com/tikv/client-go/v2/tikv"
	pd "github.com/tikv/pd/client"
	"github.com/tikv/pd/client/opt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/varodb/varo/kv/shared"
)

const (
	// connectTries are a second apart. The client's own default is 100.
	connectTries = 3
	etcdTimeout  = 5 * time.Second
)

// Connect joins the store that storeURL names, and creates it if need be. The
// client's TLS files and log are global, so the last store to open sets them.
func Connect(storeURL string, log *slog.Logger) (shared.Backend, error) {
	s, err := parse(storeURL)
	if err != nil {
		return nil, err
	}
	cluster, err := dial(s, forwardLog(log))
	if err != nil {
		return nil, err
	}
	return join(cluster, s, log)
}

// forwardLog sends the client's warnings to log, in place of all it says to the standard output.
func forwardLog(log *slog.Logger) *zap.Logger {
	level := zap.NewAtomicLevelAt(zap.WarnLevel)
	sink := zapcore.AddSync(slog.NewLogLogger(log.With("from", "tikv").Handler(), slog.LevelWarn).Writer())
	core := zapcore.NewCore(zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", ConsoleSeparator: " "}), sink, level)
	logger := zap.New(core)
	pingcaplog.ReplaceGlobals(logger, &pingcaplog.ZapProperties{Core: core, Syncer: sink, Level: level})
	return logger
}

// dial does what txnkv.NewClient does, which takes no logger and no limit on tries.
func dial(s settings, log *zap.Logger) (*client.KVStore, error) {
	tlsConfig, err := s.security.ToTLSConfig()
	if err != nil {
		return nil, err
	}
	config.UpdateGlobal(func(c *config.Config) { c.Security = s.security })
	defaults := config.GetGlobalConfig().TiKVClient
	alive := keepalive.ClientParameters{Time: time.Duration(defaults.GrpcKeepAliveTime) * time.Second, Timeout: defaults.GetGrpcKeepAliveTimeout()}
	placement, err := pd.NewClient(s.addresses,
		pd.SecurityOption{CAPath: s.security.ClusterSSLCA, CertPath: s.security.ClusterSSLCert, KeyPath: s.security.ClusterSSLKey},
		opt.WithMaxErrorRetry(connectTries), opt.WithGRPCDialOptions(grpc.WithKeepaliveParams(alive)))
	if err != nil {
		return nil, fmt.Errorf("reach PD at %s: %w", strings.Join(s.addresses, ", "), err)
	}
	registry, err := etcd.New(etcd.Config{
		Endpoints: s.addresses, TLS: tlsConfig, Logger: log, AutoSyncInterval: 30 * time.Second,
		DialTimeout: etcdTimeout, DialKeepAliveTime: alive.Time, DialKeepAliveTimeout: alive.Timeout,
	})
	if err != nil {
		placement.Close()
		return nil, err
	}
	coded := client.NewCodecPDClient(client.ModeTxn, placement)
	rpc := client.NewRPCClient(client.WithSecurity(s.security), client.WithCodec(coded.GetCodec()))
	cluster, err := client.NewKVStore(fmt.Sprint("tikv-", placement.GetClusterID(context.Background())), coded, safePoints{registry}, rpc)
	if err != nil {
		placement.Close()
		return nil, errors.Join(err, registry.Close(), rpc.Close())
	}
	return cluster, nil
}

// safePoints is where clients tell each other what has been collected: PD's etcd.
type safePoints struct{ registry *etcd.Client }

func (s safePoints) Close() error { return s.registry.Close() }

func (s safePoints) Put(key, value string) error {
	ctx, cancel := context.WithTimeout(context.Background(), etcdTimeout)
	defer cancel()
	_, err := s.registry.Put(ctx, key, value)
	return err
}

func (s safePoints) Get(key string) (string, error) {
	found, err := s.get(key)
	if len(found) == 0 {
		return "", err
	}
	return string(found[0].Value), nil
}

func (s safePoints) GetWithPrefix(prefix string) ([]*mvccpb.KeyValue, error) {
	return s.get(prefix, etcd.WithPrefix())
}

func (s safePoints) get(key string, options ...etcd.OpOption) ([]*mvccpb.KeyValue, error) {
	ctx, cancel := context.WithTimeout(context.Background(), etcdTimeout)
	defer cancel()
	found, err := s.registry.Get(ctx, key, options...)
	if err != nil {
		return nil, err
	}
	return found.Kvs, nil
}
