package cluster

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// planner has watches that never talk to a server. Those that refuse says it to are refused at once, and the others sync.
func planner(refuse func(Scope) bool) *paramWatches {
	return &paramWatches{
		running: map[source][]*paramWatch{}, own: map[source]*paramWatch{}, shared: map[sharing]*paramWatch{},
		start: func(wide source, serving []source) *paramWatch {
			w := &paramWatch{policyWatch: policyWatch{&Watch{Scope: wide.Scope, Stop: func() {}}, time.Now()}, serves: map[source]bool{}}
			for _, s := range serving {
				w.serves[s] = true
			}
			w.state.Store(&State{Synced: true})
			if refuse(wide.Scope) {
				w.state.Store(&State{Err: apierrors.NewForbidden(ConfigMaps.GroupResource(), "", errors.New("no"))})
			}
			return w
		},
	}
}

func sources(n int, namespace, name string) map[source]bool {
	numbered := func(text string, i int) string {
		if text == "#" {
			return fmt.Sprint("n", i)
		}
		return text
	}
	all := map[source]bool{}
	for i := range n {
		all[source{Scope: Scope{Resource: ConfigMaps, Namespace: numbered(namespace, i), Name: numbered(name, i)}, namespaced: true}] = true
	}
	return all
}

// settle plans as two rounds of a replica would, and gives the scopes of the watches that are read.
func settle(t *testing.T, p *paramWatches, all map[source]bool) (scopes []string) {
	p.plan(all)
	p.plan(all)
	p.retain(nil)
	for s := range all {
		if !p.find(s).usable() {
			t.Fatalf("%s cannot be read", s.Scope)
		}
		scopes = append(scopes, p.find(s).Scope.String())
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}

func TestManySourcesShareAWatch(t *testing.T) {
	never := func(Scope) bool { return false }
	for want, all := range map[string]map[source]bool{
		"configmaps named limits": sources(5000, "#", "limits"),
		"configmaps in shop":      sources(17, "shop", "#"),
		"configmaps":              sources(17, "", "#"),
	} {
		if diff := cmp.Diff([]string{want}, settle(t, planner(never), all)); diff != "" {
			t.Error(diff)
		}
	}
	if got := settle(t, planner(never), sources(16, "#", "limits")); len(got) != 16 {
		t.Errorf("16 namespaces have the watches %q", got)
	}
}

func TestAFewMoreSourcesLeaveTheSharedWatchRunning(t *testing.T) {
	p := planner(func(Scope) bool { return false })
	for _, step := range [][2]int{{100, 1}, {116, 17}, {117, 1}, {3, 1}, {0, 0}} {
		if got := settle(t, p, sources(step[0], "#", "limits")); len(got) != step[1] || len(p.own)+len(p.shared) != step[1] {
			t.Errorf("%d sources have the watches %q, of %d that run", step[0], got, len(p.own)+len(p.shared))
		}
	}
}

func TestARefusedSharedWatchLeavesEachSourceItsOwn(t *testing.T) {
	p := planner(func(s Scope) bool { return s.Namespace == "" })
	if got := settle(t, p, sources(40, "#", "limits")); len(got) != 40 {
		t.Fatalf("the watches are %q", got)
	}
	for _, w := range p.shared {
		w.state.Store(&State{Synced: true})
	}
	if got := settle(t, p, sources(40, "#", "limits")); len(got) != 1 || len(p.own) != 0 {
		t.Errorf("once the right has come, the watches are %q, and %d others", got, len(p.own))
	}
}

func TestASharedWatchKeepsOnlyWhatIsWanted(t *testing.T) {
	f := newFilter([]source{{Scope: Scope{Name: "anywhere"}}, {Scope: Scope{Namespace: "a", Name: "here"}}, {Scope: Scope{Namespace: "b", Labels: "x=y"}}})
	for metadata, want := range map[string]bool{
		`"namespace":"c","name":"anywhere"`: true, `"namespace":"a","name":"here"`: true, `"namespace":"b","name":"here"`: false,
		`"namespace":"b","name":"n","labels":{"x":"y"}`: true, `"namespace":"a","name":"n","labels":{"x":"y"}`: false,
	} {
		if got := f.selects(newObject([]byte(`{"metadata":{` + metadata + `}}`))); got != want {
			t.Errorf("%s: kept is %v", metadata, got)
		}
	}
}
