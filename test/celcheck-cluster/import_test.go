package celcheck_test

import (
	"errors"
	"testing"

	"github.com/celgate/celgate/test/internal/expect"
)

const kyvernoPolicy = `apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: imported, namespace: imported}
spec:
  validationFailureAction: Enforce
  rules:
  - name: registries
    match: {resources: {kinds: [Pod]}}
    context: [{name: allowed, configMap: {name: registries}}]
    validate:
      message: "{{ element.registry }} is not allowed"
      foreach:
      - list: images.containers.*
        deny: {conditions: [{key: "{{ element.registry }}", operator: AnyNotIn, value: "{{ allowed.data.names }}"}]}
  - name: sidecar
    match: {resources: {kinds: [Pod]}}
    mutate:
      patchStrategicMerge:
        spec:
          containers: [{(image): "example.com/*", tty: true}]
          initContainers: [{name: setup, image: example.com/setup, ports: [{containerPort: 80}]}]
`

func TestKubeAPIServerRunsWhatImportWritesForIt(t *testing.T) {
	admin("", "create namespace imported")
	admin("", "-n imported create serviceaccount default")
	admin("", `-n imported create configmap registries --from-literal=names=["example.com"]`)
	imported := celcheck(t, 0, kyvernoPolicy, "import", "--target=apiserver", "--kube-version=1.34", "-").stdout
	admin(imported, "apply -f -")
	t.Cleanup(func() {
		admin(imported, "delete -f -")
		admin("", "-n imported delete serviceaccount/default configmap/registries")
	})
	for _, create := range []string{"run web", "create deployment web"} {
		err := expect.Eventually(t.Context(), func() error {
			_, denial := controlPlane.Kubectl("", "-n imported "+create+" --dry-run=server --image=nginx")
			stored, err := controlPlane.Kubectl("", "-n imported "+create+" --dry-run=server --image=example.com/web -o yaml")
			if err != nil || denial == nil {
				return errors.Join(errors.New("one image must be denied, and the other admitted"), err)
			}
			return errors.Join(expect.Text(denial.Error(), "docker.io is not allowed"), expect.Text(stored, "tty: true", "containerPort: 80"))
		})
		if err != nil {
			t.Error(err)
		}
	}
}
