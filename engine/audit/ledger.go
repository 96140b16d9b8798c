package audit

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

// Ledger keeps the latest Verdict on each object in a few hundred bytes, and none of the objects. It is not safe for concurrent use.
type Ledger struct {
	namespaces map[string]map[objectKey]record
	described  map[string]*policies.Policy
}

type objectKey struct {
	kind unique.Handle[metav1.TypeMeta]
	name string
}

func keyOf(apiVersion, kind, name string) objectKey {
	return objectKey{unique.Make(metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}), name}
}

func kindKey(kind schema.GroupVersionKind, name string) objectKey {
	return keyOf(kind.GroupVersion().String(), kind.Kind, name)
}

type record struct {
	uid, resourceVersion string
	owners               unique.Handle[owners]
	// entries are encoded without the object's name. Most objects have the same ones as many others, and share them.
	entries      unique.Handle[string]
	dependencies []engine.Dependency
}

// NewLedger returns an empty one.
func NewLedger() *Ledger { return &Ledger{namespaces: map[string]map[objectKey]record{}} }

// Describe takes the policies whose severities, categories and links the reports show.
func (l *Ledger) Describe(set policies.Set) {
	l.described = map[string]*policies.Policy{}
	for _, p := range set.Policies {
		if p.Phase != policies.Mutating && l.described[p.Name] == nil {
			l.described[p.Name] = p.Policy
		}
	}
}

// Policy returns an empty policy for a name that it does not know.
func (l *Ledger) Policy(name string) *policies.Policy {
	if p := l.described[name]; p != nil {
		return p
	}
	return &policies.Policy{Name: name}
}

// Put reports whether the verdict changes what the ledger would report.
func (l *Ledger) Put(v Verdict) (changed bool) {
	key, objects := keyOf(v.Object.APIVersion, v.Object.Kind, v.Object.Name), l.namespaces[v.Object.Namespace]
	if objects == nil {
		objects = map[objectKey]record{}
		l.namespaces[v.Object.Namespace] = objects
	}
	old, now := objects[key], record{v.UID, v.ResourceVersion, unique.Make(v.owners), unique.Make(encodeEntries(v)), slices.Clone(v.Dependencies)}
	objects[key] = now
	return old.uid != now.uid || old.owners != now.owners || old.entries != now.entries
}

// Delete reports whether the ledger had the object.
func (l *Ledger) Delete(kind schema.GroupVersionKind, namespace, name string) bool {
	key := kindKey(kind, name)
	_, found := l.namespaces[namespace][key]
	delete(l.namespaces[namespace], key)
	if len(l.namespaces[namespace]) == 0 {
		delete(l.namespaces, namespace)
	}
	return found
}

// DeleteKind forgets all objects of a kind.
func (l *Ledger) DeleteKind(kind schema.GroupVersionKind) {
	unwanted := kindKey(kind, "").kind
	for namespace, objects := range l.namespaces {
		maps.DeleteFunc(objects, func(key objectKey, _ record) bool { return key.kind == unwanted })
		if len(objects) == 0 {
			delete(l.namespaces, namespace)
		}
	}
}

// ResourceVersion is that of the last verdict on an object, or empty.
func (l *Ledger) ResourceVersion(kind schema.GroupVersionKind, namespace, name string) string {
	return l.namespaces[namespace][kindKey(kind, name)].resourceVersion
}

// Namespaces lists those that have objects, in order. The empty one has those that are cluster-scoped.
func (l *Ledger) Namespaces() []string { return slices.Sorted(maps.Keys(l.namespaces)) }

// EachAffected visits the objects that are in one of some namespaces, or whose verdicts have read something that has changed.
func (l *Ledger) EachAffected(namespaces map[string]bool, changed map[engine.Dependency]bool, visit func(Reference)) {
	for namespace, objects := range l.namespaces {
		if !namespaces[namespace] && len(changed) == 0 {
			continue
		}
		for key, r := range objects {
			if namespaces[namespace] || slices.ContainsFunc(r.dependencies, func(d engine.Dependency) bool { return changed[d] }) {
				visit(key.in(namespace))
			}
		}
	}
}

func (k objectKey) in(namespace string) Reference {
	return Reference{APIVersion: k.kind.Value().APIVersion, Kind: k.kind.Value().Kind, Namespace: namespace, Name: k.name}
}

// Status is a policy's word on an object, in the terms of policy reports.
type Status string

// Skip is for what an exception excuses.
const (
	Pass  Status = "pass"
	Skip  Status = "skip"
	Error Status = "error"
	Fail  Status = "fail"
)

// gravity is in rising order. Where a workload and its Pods differ, the graver status counts.
var gravity = []Status{Pass, Skip, Error, Fail}

// Entry is what one policy says of one object or workload.
type Entry struct {
	Policy, Binding string
	Status          Status
	// Outcome is what would happen to a request. It is empty for a pass.
	Outcome simulate.Outcome
	message string
}

// IsListed reports whether a report lists the entry. The others are only counted.
func (e Entry) IsListed() bool { return e.Status == Fail || e.Status == Error }

// IsViolation is also true for an error that would not be ignored.
func (e Entry) IsViolation() bool { return e.IsListed() && Finding{Outcome: e.Outcome}.Fails() }

func statusOf(f Finding) Status {
	switch {
	case f.Outcome == Excused:
		return Skip
	case f.Errored || f.Outcome == simulate.Unknown:
		return Error
	}
	return Fail
}

// Messages are cleared of control characters, so these cannot occur in one.
const nameMark, fieldEnd, entryEnd = "\x01", "\x1f", "\x1e"

// maxMessage bounds the bytes of all that one policy says of an object.
const maxMessage = 1024

func encodeEntries(v Verdict) string {
	names := slices.Clone(v.Ran)
	for _, f := range v.Findings {
		names = append(names, f.Policy)
	}
	slices.Sort(names)
	var text strings.Builder
	text.Grow(128*len(v.Ran) + 128*len(v.Findings))
	for _, name := range slices.Compact(names) {
		e := entryFor(name, v.Findings)
		for _, field := range []string{e.Policy, e.Binding, string(e.Status), string(e.Outcome)} {
			text.WriteString(field)
			text.WriteString(fieldEnd)
		}
		text.WriteString(strings.ReplaceAll(oneLine(e.message), v.Object.Name, nameMark))
		text.WriteString(entryEnd)
	}
	return text.String()
}

// entryFor joins the messages of a policy's gravest findings.
func entryFor(policy string, findings []Finding) Entry {
	e := Entry{Policy: policy, Status: Pass}
	for i := range findings {
		f := &findings[i]
		if f.Policy != policy {
			continue
		}
		switch status := statusOf(*f); {
		case slices.Index(gravity, status) > slices.Index(gravity, e.Status):
			e = Entry{policy, f.Binding, status, f.Outcome, f.Message}
		case status == e.Status && !strings.Contains(e.message, f.Message):
			e.message += "; " + f.Message
		}
	}
	return e
}

func oneLine(message string) string {
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, message)
}

func decodeEntries(text string) (all []Entry) {
	for encoded := range strings.SplitSeq(text, entryEnd) {
		if f := strings.Split(encoded, fieldEnd); len(f) > 1 {
			all = append(all, Entry{f[0], f[1], Status(f[2]), simulate.Outcome(f[3]), f[4]})
		}
	}
	return all
}
