// demo starts celgate on the example policies and sends it the example Pods, as kube-apiserver would.
package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/launch"
)

// client trusts the certificate that our own child process has just made for itself.
var client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: demo CELGATE EXAMPLES")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(binary, examples string) error {
	celgate, err := launch.New(binary, os.Stderr)
	if err != nil {
		return err
	}
	policies := filepath.Join(examples, "policies")
	fmt.Println(binary, "--policies", policies)
	if err := celgate.Start("--policies", policies, "--log-level", "warn"); err != nil {
		return err
	}
	defer func() { _ = celgate.Stop() }()
	if err := celgate.Await(context.Background(), "/readyz"); err != nil {
		return err
	}

	for _, want := range []string{"allowed", "denied", "patched"} {
		file := filepath.Join(examples, "pods", want+".yaml")
		verdict, detail, err := admit(celgate.URL(), file)
		if err != nil {
			return err
		}
		fmt.Printf("\n%s: %s\n", file, verdict)
		for line := range strings.Lines(detail) {
			fmt.Println("  " + strings.TrimSpace(line))
		}
		if verdict != want {
			return fmt.Errorf("%s should have been %s", file, want)
		}
	}
	return nil
}

// admit mutates the Pod in a file and validates the result.
func admit(url, file string) (verdict, detail string, err error) {
	var pod corev1.Pod
	if err := yaml.UnmarshalStrict(expect.Must(os.ReadFile(file)), &pod); err != nil {
		return "", "", err
	}
	object := expect.Must(json.Marshal(pod))

	verdict = "allowed"
	for _, path := range []string{"/mutate", "/validate"} {
		response, err := review(url+path, pod.ObjectMeta, object)
		if err != nil {
			return "", "", err
		}
		if !response.Allowed {
			return "denied", response.Result.Message, nil
		}
		if len(response.Patch) > 0 {
			verdict, detail = "patched", string(response.Patch)
			object = expect.Must(expect.Must(jsonpatch.DecodePatch(response.Patch)).Apply(object))
		}
	}
	return verdict, detail, nil
}

func review(url string, pod metav1.ObjectMeta, object []byte) (*admissionv1.AdmissionResponse, error) {
	kind, resource := metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, metav1.GroupVersionResource{Version: "v1", Resource: "pods"}
	body := expect.Must(json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: uuid.NewUUID(), Operation: admissionv1.Create, Namespace: pod.Namespace, Name: pod.Name,
			Kind: kind, RequestKind: &kind, Resource: resource, RequestResource: &resource,
			Object: runtime.RawExtension{Raw: object},
		},
	}))
	response, err := client.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	var answer admissionv1.AdmissionReview
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, err
	}
	return answer.Response, nil
}
