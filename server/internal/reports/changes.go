package reports

import (
	"sync"

	"github.com/celgate/celgate/engine"
)

// changes gathers what has changed between two rounds. It has a mutex of its own, so that no watch waits for an object to be judged.
type changes struct {
	mutex        sync.Mutex
	namespaces   map[string]bool
	dependencies map[engine.Dependency]bool
}

func (c *changes) noteNamespace(name string) { note(&c.mutex, &c.namespaces, name) }

func (c *changes) noteDependency(d engine.Dependency) { note(&c.mutex, &c.dependencies, d) }

func note[K comparable](mutex *sync.Mutex, set *map[K]bool, key K) {
	mutex.Lock()
	defer mutex.Unlock()
	if *set == nil {
		*set = map[K]bool{}
	}
	(*set)[key] = true
}

func (c *changes) take() (namespaces map[string]bool, dependencies map[engine.Dependency]bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	namespaces, dependencies = c.namespaces, c.dependencies
	c.namespaces, c.dependencies = nil, nil
	return namespaces, dependencies
}
