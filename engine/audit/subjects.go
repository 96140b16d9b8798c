package audit

import (
	"cmp"
	"slices"
	"strings"
	"unique"
)

// Subject is an object, or a workload together with the ReplicaSets, Jobs and Pods that belong to it.
type Subject struct {
	Reference
	// UID is empty for a workload that is known only by the name of its ReplicaSet or Job.
	UID string
	// Entries has one for each policy, in order of name. Subjects share them.
	Entries []Entry
}

// Message is that of one of the subject's entries.
func (s Subject) Message(e Entry) string { return strings.ReplaceAll(e.message, nameMark, s.Name) }

// member is one object of a subject.
type member struct {
	subject, own objectKey
	subjectUID   string
	depth        int
	entries      unique.Handle[string]
}

// maxOwners ends a circle of owner references.
const maxOwners = 6

// Subjects gives those of a namespace, in order of kind and name. It leaves out the ones that no policy has judged.
func (l *Ledger) Subjects(namespace string) (all []Subject) {
	objects := l.namespaces[namespace]
	members := make([]member, 0, len(objects))
	for key, r := range objects {
		if r.entries.Value() != "" {
			members = append(members, memberOf(objects, key))
		}
	}
	slices.SortFunc(members, func(a, b member) int {
		if a.subject != b.subject {
			return a.subject.compare(b.subject)
		}
		return cmp.Or(a.depth-b.depth, a.own.compare(b.own))
	})
	decoded := map[unique.Handle[string]][]Entry{}
	for i, m := range members {
		if decoded[m.entries] == nil {
			decoded[m.entries] = decodeEntries(m.entries.Value())
		}
		if i == 0 || m.subject != members[i-1].subject {
			all = append(all, Subject{Reference: m.subject.in(namespace), UID: m.subjectUID})
		} else if m.entries == members[i-1].entries {
			continue
		}
		s := &all[len(all)-1]
		if m.depth == 0 {
			s.Entries = decoded[m.entries]
		} else {
			s.Entries = merge(s.Entries, decoded[m.entries], m.own.name)
		}
	}
	return all
}

func (k objectKey) compare(other objectKey) int {
	if k.kind == other.kind {
		return strings.Compare(k.name, other.name)
	}
	a, b := k.kind.Value(), other.kind.Value()
	return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.APIVersion, b.APIVersion))
}

func memberOf(objects map[objectKey]record, key objectKey) member {
	r := objects[key]
	m := member{subject: key, own: key, subjectUID: r.uid, entries: r.entries}
	for known := true; known && m.depth < maxOwners && r.owners.Value().controller.name != ""; m.depth++ {
		o := r.owners.Value()
		m.subject, m.subjectUID = o.controller, o.controllerUID
		if r, known = objects[o.controller]; !known && o.parent.name != "" {
			r, known = objects[o.parent]
			m.subject, m.subjectUID = o.parent, r.uid
		}
	}
	return m
}

// merge adds the entries of a member with another name than the subject's. Each policy keeps its first entry of the gravest status.
func merge(entries, more []Entry, name string) []Entry {
	entries = slices.Clone(entries)
	for _, e := range more {
		i, found := slices.BinarySearchFunc(entries, e, func(a, b Entry) int { return strings.Compare(a.Policy, b.Policy) })
		if found && slices.Index(gravity, entries[i].Status) >= slices.Index(gravity, e.Status) {
			continue
		}
		e.message = strings.ReplaceAll(e.message, nameMark, name)
		if found {
			entries[i] = e
		} else {
			entries = slices.Insert(entries, i, e)
		}
	}
	return entries
}
