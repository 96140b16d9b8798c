package certificate

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest"
)

func TestFollowServesTheLastGoodFiles(t *testing.T) {
	folder := t.TempDir()
	files := Files{filepath.Join(folder, "tls.crt"), filepath.Join(folder, "tls.key"), filepath.Join(folder, "ca.crt")}
	write := func(b Bundle) {
		for name, data := range map[string][]byte{files.Chain: b.Chain, files.Key: b.Key, files.CA: b.CA} {
			if err := os.WriteFile(name, data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	first, second := generate(t, "first.test"), generate(t, "second.test")
	mismatched := Bundle{second.Chain, first.Key, second.CA}

	var holder Holder
	events := make(chan string, 100)
	log := zaptest.NewLogger(t, zaptest.Level(zap.ErrorLevel)).WithOptions(zap.Hooks(func(zapcore.Entry) error {
		events <- "refused"
		return nil
	}))
	follow := func() error { return files.Follow(t.Context(), &holder, log, func() { events <- "reloaded" }) }
	expect := func(event, host string, ca []byte) {
		t.Helper()
		for got := ""; got != event; {
			select {
			case got = <-events:
			case <-time.After(time.Minute):
				t.Fatal("the files were never", event)
			}
		}
		served, _ := holder.GetCertificate(nil)
		if served.Leaf.VerifyHostname(host) != nil || !bytes.Equal(holder.Bundle().CA, ca) {
			t.Errorf("serving %v, want %s and its authority", served.Leaf.DNSNames, host)
		}
	}

	write(mismatched)
	if follow() == nil {
		t.Fatal("started with a key that is not the certificate's")
	}
	write(first)
	if err := follow(); err != nil {
		t.Fatal(err)
	}
	write(mismatched)
	expect("refused", "first.test", first.CA)
	write(second)
	expect("reloaded", "second.test", second.CA)
}

func TestVerifyNeedsTheHostAndItsAuthority(t *testing.T) {
	bundle, other := generate(t, "celgate.test"), generate(t, "celgate.test")
	if err := bundle.verify("celgate.test"); err != nil {
		t.Error(err)
	}
	if bundle.verify("elsewhere.test") == nil {
		t.Error("good for another host")
	}
	if (Bundle{bundle.Chain, bundle.Key, other.CA}).verify("celgate.test") == nil {
		t.Error("good under another authority")
	}
}

func generate(t *testing.T, host string) Bundle {
	bundle, err := Generate(host)
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}
