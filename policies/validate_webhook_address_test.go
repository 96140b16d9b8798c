package policies

import (
	"fmt"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	webhookutil "k8s.io/apiserver/pkg/util/webhook"
)

func TestAddressesAreRefusedInKubernetesWords(t *testing.T) {
	path := field.NewPath("clientConfig")
	compare := func(config admissionregistrationv1.WebhookClientConfig, want field.ErrorList) {
		t.Helper()
		var v validator
		var got field.ErrorList
		v.clientConfig(path, config)
		for _, p := range v.problems {
			got = append(got, p.Error)
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	for _, address := range []string{"https://a.example/b", "", "a.example", "http://u:p@/x?q=1#f", "https://@a", "https://a?", "https://a b", "%"} {
		compare(admissionregistrationv1.WebhookClientConfig{URL: &address}, webhookutil.ValidateWebhookURL(path.Child("url"), address, true))
	}
	for i, text := range []string{"", "/", "//", "///", "/a/b/", "/a//b", "a", "ab/c", "/A_/b", "é", "/a//"} {
		s := admissionregistrationv1.ServiceReference{Name: "a"[:i%2], Namespace: "b"[:i/2%2], Path: &text, Port: new(int32(i * 7000))}
		compare(admissionregistrationv1.WebhookClientConfig{Service: &s}, webhookutil.ValidateWebhookService(path.Child("service"), s.Name, s.Namespace, s.Path, *s.Port))
	}
}
