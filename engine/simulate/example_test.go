package simulate_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/engine/simulate"
)

func Example() {
	cluster, err := simulate.Load("testdata/policies.yaml")
	if err != nil {
		log.Fatal(err)
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:latest"}}}}
	result, err := cluster.Create(context.Background(), pod)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome(), result.Message)
	// Output: denied pods "web" is forbidden: ValidatingAdmissionPolicy 'pinned-images' with binding 'pinned-images' denied request: pin each image to a version
}

// Run takes any operation and user. The result holds the object with the server's defaults.
func ExampleSimulator_Run() {
	cluster, err := simulate.Load("testdata/policies.yaml")
	if err != nil {
		log.Fatal(err)
	}
	service, err := simulate.Unstructured(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "web"}})
	if err != nil {
		log.Fatal(err)
	}
	request := simulate.Request{Object: service, Operation: "UPDATE", Namespace: "shop"}
	request.User.Username = "system:serviceaccount:shop:operator"
	result, err := cluster.Run(context.Background(), request)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Subject(), result.Outcome(), result.Object["spec"].(map[string]any)["type"])
	// Output: Service shop/web allowed ClusterIP
}
