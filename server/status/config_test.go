package status

import (
	"strings"
	"testing"
)

func TestConfigHidesSecretsInBothSpellings(t *testing.T) {
	environment := []string{"HOME=/root", "CELGATE_TOKEN=a=b", "CELGATE_TLS_KEY_FILE=/tls.key", "CELGATE_PROXY=https://ada:p@ss@proxy.test"}
	joined := NewConfig(strings.Fields("--token=-x --tls-key-file=/tls.key --url=https://ada:pw@gate.test --observe"), environment)
	apart := NewConfig(strings.Fields("--token -x --tls-key-file /tls.key --url https://ada:pw@gate.test --observe"), environment)
	if joined != apart {
		t.Errorf("the spellings differ: %v and %v", joined, apart)
	}
	if want := `["--token","********","--tls-key-file","/tls.key","--url","https://********@gate.test","--observe"]`; joined.Args != want {
		t.Errorf("got %s, want %s", joined.Args, want)
	}
	if want := `{"CELGATE_PROXY":"https://********@proxy.test","CELGATE_TLS_KEY_FILE":"/tls.key","CELGATE_TOKEN":"********"}`; joined.Env != want {
		t.Errorf("got %s, want %s", joined.Env, want)
	}
	if joined.Hash == NewConfig(nil, environment).Hash || joined.Hash == NewConfig(strings.Fields("--observe"), nil).Hash {
		t.Error("another configuration has the same hash")
	}
}
