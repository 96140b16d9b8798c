package generate

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/store"
)

// Whoever can edit a generated object can take celgate's marks off it, or put another in its place. So which objects are
// celgate's is written down where tenants cannot reach: in up to 16 ConfigMaps in its own namespace, a line for each.
const (
	inventoryLabel  = "celgate.dev/inventory"
	inventoryFormat = "1"
	inventoryKey    = "objects"
	shardCount      = 16
)

// objectID names a trigger or a generated object.
type objectID struct {
	resource schema.GroupVersionResource
	cluster.Key
}

func (id objectID) String() string { return id.resource.Resource + " " + id.Key.String() }

func (id objectID) shard() uint32 { return crc32.ChecksumIEEE([]byte(id.Key.String())) % shardCount }

// entry says for which trigger and policy an object is kept.
type entry struct {
	object, trigger objectID
	triggerUID      types.UID
	policy          string
	prune           bool
}

// fields are in the order of a line, which is a JSON list of them with prune at its end.
func (e *entry) fields() (all []*string) {
	for _, id := range []*objectID{&e.object, &e.trigger} {
		all = append(all, &id.resource.Group, &id.resource.Version, &id.resource.Resource, &id.Namespace, &id.Name)
	}
	return append(all, (*string)(&e.triggerUID), &e.policy)
}

func (e entry) line() string {
	text, _ := json.Marshal(append(e.fields(), new(strconv.FormatBool(e.prune)))) // Encoding strings cannot fail.
	return string(text) + "\n"
}

func parseLine(line string) (e entry, err error) {
	var prune string
	fields := append(e.fields(), &prune)
	err = json.Unmarshal([]byte(line), &fields)
	e.prune = prune == "true"
	return e, err
}

// inventory is safe for concurrent use, but for load and store, which are for one goroutine.
type inventory struct {
	clients         cluster.Clients
	name, namespace string
	// exists holds the shards that are stored. It is nil until they have been loaded.
	exists map[string]bool

	mutex     sync.Mutex
	byObject  map[objectID]entry
	byTrigger map[objectID][]objectID
	changed   [shardCount]bool
}

func (v *inventory) load(ctx context.Context) error {
	if v.exists != nil {
		return nil
	}
	all, err := store.List(ctx, v.clients, cluster.Scope{Resource: cluster.ConfigMaps, Namespace: v.namespace, Labels: inventoryLabel + "=" + v.name})
	if err != nil {
		return err
	}
	exists := map[string]bool{}
	for _, cm := range all {
		if format := cm.Annotations[store.FormatAnnotation]; format != inventoryFormat {
			return fmt.Errorf("generators do not run: the ConfigMap %s has format %q, and this celgate reads only %q", cm.Name, format, inventoryFormat)
		}
		for line := range strings.Lines(cm.Data[inventoryKey]) {
			e, err := parseLine(line)
			if err != nil {
				return fmt.Errorf("generators do not run: repair or delete the ConfigMap %s: %w", cm.Name, err)
			}
			v.record(e)
		}
		exists[cm.Name] = true
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.exists, v.changed = exists, [shardCount]bool{}
	return nil
}

// store writes the shards that have changed.
func (v *inventory) store(ctx context.Context) (err error) {
	for shard, lines := range v.takeChanges() {
		slices.Sort(lines)
		if failed := v.write(ctx, fmt.Sprintf("%s-generated-%x", v.name, shard), strings.Join(lines, "")); failed != nil {
			err = fmt.Errorf("cannot store the inventory of generated objects: %w", failed)
			v.mutex.Lock()
			v.changed[shard] = true
			v.mutex.Unlock()
		}
	}
	return err
}

func (v *inventory) takeChanges() map[uint32][]string {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	changes := map[uint32][]string{}
	for shard, changed := range v.changed {
		if changed {
			changes[uint32(shard)] = nil
		}
	}
	if len(changes) == 0 {
		return nil
	}
	for id, e := range v.byObject {
		if shard := id.shard(); v.changed[shard] {
			changes[shard] = append(changes[shard], e.line())
		}
	}
	v.changed = [shardCount]bool{}
	return changes
}

func (v *inventory) write(ctx context.Context, name, text string) (err error) {
	client := v.clients.Core.ConfigMaps(v.namespace)
	cm := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{inventoryLabel: v.name}, Annotations: map[string]string{store.FormatAnnotation: inventoryFormat}},
		Data:       map[string]string{inventoryKey: text},
	}
	switch {
	case text == "":
		if err = client.Delete(ctx, name, metav1.DeleteOptions{}); apierrors.IsNotFound(err) {
			err = nil
		}
	case v.exists[name]:
		_, err = client.Update(ctx, cm, metav1.UpdateOptions{})
	default:
		_, err = client.Create(ctx, cm, metav1.CreateOptions{})
	}
	v.exists[name] = text != "" && !apierrors.IsNotFound(err)
	return err
}

// record adds or updates an entry. It reports false, and does nothing, if the object is another trigger's.
func (v *inventory) record(e entry) bool {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.byObject == nil {
		v.byObject, v.byTrigger = map[objectID]entry{}, map[objectID][]objectID{}
	}
	known, found := v.byObject[e.object]
	switch {
	case found && known.trigger != e.trigger:
		return false
	case !found:
		v.byTrigger[e.trigger] = append(v.byTrigger[e.trigger], e.object)
	}
	if known != e {
		v.byObject[e.object], v.changed[e.object.shard()] = e, true
	}
	return true
}

func (v *inventory) release(object objectID) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	trigger := v.byObject[object].trigger
	delete(v.byObject, object)
	v.changed[object.shard()] = true
	v.byTrigger[trigger] = slices.DeleteFunc(v.byTrigger[trigger], func(id objectID) bool { return id == object })
	if len(v.byTrigger[trigger]) == 0 {
		delete(v.byTrigger, trigger)
	}
}

func (v *inventory) find(object objectID) (entry, bool) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	e, found := v.byObject[object]
	return e, found
}

func (v *inventory) of(trigger objectID) (all []entry) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	for _, object := range v.byTrigger[trigger] {
		all = append(all, v.byObject[object])
	}
	return all
}

func (v *inventory) eachTrigger(visit func(objectID)) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	for trigger := range v.byTrigger {
		visit(trigger)
	}
}

func (v *inventory) len() int {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return len(v.byObject)
}
