package policies

import (
	"fmt"
	"net/url"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// clientConfig gives kube-apiserver's messages. Its package for them links in gRPC, which takes a sixth of celgate's memory.
func (v *validator) clientConfig(path *field.Path, config admissionregistrationv1.WebhookClientConfig) {
	switch service := config.Service; {
	case (config.URL == nil) == (service == nil):
		v.add(field.Required(path, "exactly one of url or service is required"))
	case service == nil:
		v.webhookURL(path.Child("url"), *config.URL)
	default:
		v.service(path.Child("service"), service)
	}
}

func (v *validator) webhookURL(path *field.Path, text string) {
	const hint = "; desired format: https://host[/path]"
	address, err := url.Parse(text)
	if err != nil {
		v.add(field.Required(path, "url must be a valid URL: "+err.Error()+hint))
		return
	}
	for _, part := range []struct {
		wrong          bool
		value, message string
	}{
		{address.Scheme != "https", address.Scheme, "'https' is the only allowed URL scheme" + hint},
		{address.Host == "", "", "host must be specified" + hint},
		{address.User != nil, address.User.String(), "user information is not permitted in the URL"},
		{address.Fragment != "", address.Fragment, "fragments are not permitted in the URL"},
		{address.RawQuery != "", address.RawQuery, "query parameters are not permitted in the URL"},
	} {
		if part.wrong {
			v.invalid(path, part.value, part.message)
		}
	}
}

// service swaps name and namespace in the paths, as kube-apiserver does. The messages have them right.
func (v *validator) service(path *field.Path, service *admissionregistrationv1.ServiceReference) {
	require := func(value, name, reportedAs string) {
		if value == "" {
			v.problems = append(v.problems, problem{
				Error: field.Required(path.Child(reportedAs), ""), message: "Required value: the service needs a " + name, at: path.Child(name),
			})
		}
	}
	require(service.Namespace, "namespace", "name")
	require(service.Name, "name", "namespace")
	port := ptr.Deref(service.Port, 443)
	for _, why := range validation.IsValidPortNum(int(port)) {
		v.invalid(path.Child("port"), port, "port is not valid: "+why)
	}
	if text := ptr.Deref(service.Path, ""); text != "" && text != "/" {
		v.servicePath(path.Child("path"), text)
	}
}

// servicePath passes over the first character whatever it is, as kube-apiserver does.
func (v *validator) servicePath(path *field.Path, text string) {
	if text[0] != '/' {
		v.invalid(path, text, "must start with a '/'")
	}
	for i, segment := range strings.Split(strings.TrimSuffix(text[1:], "/"), "/") {
		if segment == "" {
			v.invalid(path, text, fmt.Sprintf("segment[%d] may not be empty", i))
			continue
		}
		for _, why := range validation.IsDNS1123Subdomain(segment) {
			v.invalid(path, text, fmt.Sprintf("segment[%d]: %s", i, why))
		}
	}
}
