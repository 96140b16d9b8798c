package main

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/test/internal/expect"
)

func reloadRows() []row {
	if runtime.GOOS != "linux" { // It reads /proc.
		return nil
	}
	return []row{{"CPU for one change among 2,000 ConfigMaps | among 200", compareReloads}}
}

// compareReloads counts all that a celgate on a real cluster does for a change: it checks the ConfigMap when it is applied,
// puts it into effect, and stores its last good version.
func compareReloads() comparison {
	const changes = 60
	cluster := startCluster()
	defer cluster.Stop()
	for _, name := range []string{home, workloadNamespace} {
		check(cluster.post("/api/v1/namespaces", expect.Must(json.Marshal(namespace(name)))))
	}
	documents, configMaps, stored := distinct(2000)[1:], cluster.CoreV1().ConfigMaps(home), 0
	configMap := func(i int) *corev1.ConfigMap {
		return &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("policy-", i), Labels: map[string]string{policies.Label: "true"}},
			Data:       map[string]string{"policy.yaml": string(source(documents[2*i : 2*i+2])[0].Data)},
		}
	}
	among := func(n int) float64 {
		cluster.postAll(n-stored, func(i int) (string, any) { return "/api/v1/namespaces/" + home + "/configmaps", configMap(stored + i) })
		stored = n
		celgate := cluster.startCelgate()
		defer cluster.stopCelgate(celgate)
		for len(expect.Must(configMaps.List(deadline, metav1.ListOptions{LabelSelector: "celgate.dev/last-good"})).Items) < n {
			time.Sleep(time.Second)
		}
		before := cpuOf(celgate.PID())
		for i := range changes {
			// Each change retires another registry. It is in effect when a Pod from there is denied.
			cm, p, registry := configMap(i%50), pod(), fmt.Sprintf("retired-%d-%d.", n, i)
			cm.Data["policy.yaml"] = strings.Replace(cm.Data["policy.yaml"], fmt.Sprintf("retired-%d.", i%50), registry, 1)
			expect.Must(configMaps.Update(deadline, cm, metav1.UpdateOptions{}))
			p["spec"].(object)["containers"].([]any)[0].(object)["image"] = registry + "example.test/app:1"
			for err := error(nil); err == nil || !strings.Contains(err.Error(), cm.Name); {
				time.Sleep(50 * time.Millisecond)
				err = cluster.post("/api/v1/namespaces/"+workloadNamespace+"/pods", expect.Must(json.Marshal(p)), "All")
			}
		}
		return 1000 * (cpuOf(celgate.PID()) - before) / changes
	}
	few := among(200)
	return measured(among(2000), few, "ms")
}
