package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

// Operations are the values of Request.Operation.
var Operations = []string{"CREATE", "UPDATE", "DELETE", "CONNECT"}

// findSubresource returns the zero value when there is no such subresource.
func findSubresource(is func(kinds.Subresource) bool) (found kinds.Subresource) {
	if i := slices.IndexFunc(kinds.Subresources, is); i >= 0 {
		found = kinds.Subresources[i]
	}
	return found
}

func subresourceNamed(name string) kinds.Subresource {
	return findSubresource(func(s kinds.Subresource) bool { return s.Name == name })
}

// IsUpdateSubresource reports whether a subresource is written by updating an object, as status and scale are.
func IsUpdateSubresource(name string) bool {
	return name != "" && cmp.Or(subresourceNamed(name).Operation, admissionv1.Update) == admissionv1.Update
}

var optionKinds = map[admissionv1.Operation]string{admissionv1.Create: "CreateOptions", admissionv1.Update: "UpdateOptions", admissionv1.Delete: "DeleteOptions"}

// newHeader gives all of the admission request for a manifest but its objects.
func newHeader(kind *kinds.Kind, request Request, namespace string) (admissionv1.AdmissionRequest, error) {
	h := admissionv1.AdmissionRequest{
		Operation: admissionv1.Create, Name: object.Name(request.Object), Namespace: namespace, UserInfo: authenticated(request.User),
		Kind: metav1.GroupVersionKind(kind.GroupVersionKind), Resource: metav1.GroupVersionResource(kind.GroupVersionResource()), SubResource: request.Subresource,
	}
	switch {
	case kind.Subresource == "scale":
		return h, errors.New("a Scale does not say what it scales: give the workload, and the subresource scale")
	case kind.Subresource != "":
		implied := findSubresource(func(s kinds.Subresource) bool { return s.Body == kind.Kind })
		h.Operation, h.SubResource, h.Resource = implied.Operation, implied.Name, metav1.GroupVersionResource{Version: "v1", Resource: implied.Resources[0]}
	case h.SubResource != "" && !IsUpdateSubresource(h.SubResource):
		return h, fmt.Errorf("the subresource %s takes a kind of its own, such as %s, with the target's name in metadata", h.SubResource, subresourceNamed(h.SubResource).Body)
	case h.SubResource == "scale" && kind.Custom():
		return h, unknownError{errors.New("only kube-apiserver can make the Scale of a custom resource: give an AdmissionReview")}
	case h.SubResource == "scale" && !slices.Contains(subresourceNamed("scale").Resources, kind.Resource):
		return h, fmt.Errorf("%s cannot be scaled", kind.Resource)
	case h.SubResource == "scale":
		h.Operation, h.Kind = admissionv1.Update, metav1.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"}
	case h.SubResource != "" || request.OldObject != nil:
		h.Operation = admissionv1.Update
	}

	asked := cmp.Or(admissionv1.Operation(request.Operation), h.Operation)
	switch {
	case !slices.Contains(Operations, string(asked)):
		return h, fmt.Errorf("unknown operation %q: use one of %s", asked, strings.Join(Operations, ", "))
	case h.SubResource != "" && asked != h.Operation:
		return h, fmt.Errorf("the operation on the subresource %s is %s, not %s", h.SubResource, h.Operation, asked)
	case h.SubResource == "" && asked == admissionv1.Connect:
		return h, errors.New("a CONNECT takes options, such as a PodExecOptions with the Pod's name in metadata")
	}
	h.Operation, h.DryRun = asked, &request.DryRun
	if options, ok := optionKinds[asked]; ok {
		h.Options.Raw = fmt.Appendf(nil, `{"apiVersion": "meta.k8s.io/v1", "kind": %q}`, options)
		if request.DryRun {
			h.Options.Raw = fmt.Appendf(nil, `{"apiVersion": "meta.k8s.io/v1", "kind": %q, "dryRun": ["All"]}`, options)
		}
	}
	if h.Resource.Group == "" && h.Resource.Resource == "namespaces" {
		h.Namespace = h.Name // kube-apiserver puts a Namespace within itself.
	}
	return h, nil
}

func authenticated(info authenticationv1.UserInfo) authenticationv1.UserInfo {
	info.Username = cmp.Or(info.Username, DefaultUser)
	group := user.AllAuthenticated
	if info.Username == user.Anonymous {
		group = user.AllUnauthenticated
	}
	// As under impersonation, a service account's groups follow from its name unless they are given.
	if account, ok := strings.CutPrefix(info.Username, "system:serviceaccount:"); ok && len(info.Groups) == 0 {
		namespace, _, _ := strings.Cut(account, ":")
		info.Groups = []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace}
	}
	if !slices.Contains(info.Groups, group) {
		info.Groups = append(slices.Clone(info.Groups), group)
	}
	return info
}
