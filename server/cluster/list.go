package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// client-go decodes a whole page at once, and its informers keep every page until the last has come. For large
// objects that takes gigabytes. So listings and watches are read here as a stream, one object at a time.

const pageSize = "250"

// readAhead holds most pages whole, so that a slow visitor does not run into the request's timeout.
const readAhead = 4 << 20

// Request starts a request in JSON about a resource in a namespace, or in all of them.
func (c Clients) Request(verb string, resource schema.GroupVersionResource, namespace string) *rest.Request {
	prefix := path.Join("/apis", resource.Group, resource.Version)
	if resource.Group == "" {
		prefix = path.Join("/api", resource.Version)
	}
	return c.raw.Verb(verb).AbsPath(prefix).NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource)
}

// request asks for a scope. form is the kind in which the server should send bare metadata.
func (c Clients) request(s Scope, form string) *rest.Request {
	accept := "application/json"
	if s.MetadataOnly {
		accept += ";g=meta.k8s.io;v=v1;as=" + form
	}
	request := c.Request(http.MethodGet, s.Resource, s.Namespace).SetHeader("Accept", accept)
	if s.Labels != "" {
		request.Param("labelSelector", s.Labels)
	}
	if s.Name != "" {
		request.Param("fieldSelector", fields.OneTermEqualSelector(metav1.ObjectNameField, s.Name).String())
	}
	return request
}

// List visits the objects of a scope. It returns the resourceVersion from which a watch misses no later change.
func (c Clients) List(ctx context.Context, s Scope, visit func(Object) error) (resourceVersion string, err error) {
	var head bytes.Buffer
	for token := ""; ; {
		request := c.request(s, "PartialObjectMetadataList").Param("limit", pageSize)
		if token != "" {
			request.Param("continue", token)
		}
		body, err := request.Stream(ctx)
		// A listing that outlasts the server's history is offered a token that goes on in a later snapshot.
		if status := (*apierrors.StatusError)(nil); errors.As(err, &status) && status.ErrStatus.Continue != "" {
			token = status.ErrStatus.Continue
			continue
		}
		if err != nil {
			return "", err
		}
		page, err := readPage(body, &head, visit)
		if err = errors.Join(err, body.Close()); err != nil {
			return "", err
		}
		if resourceVersion == "" {
			resourceVersion = page.ResourceVersion
		}
		token = page.Continue
		if token == "" {
			return resourceVersion, nil
		}
	}
}

// newDecoder accepts whatever the server has stored.
func newDecoder(body io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(body, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// readPage reads ahead into head, which the next page reuses.
func readPage(body io.Reader, head *bytes.Buffer, visit func(Object) error) (page metav1.ListMeta, err error) {
	head.Reset()
	if _, err := head.ReadFrom(io.LimitReader(body, readAhead)); err != nil {
		return page, err
	}
	var apiVersion, kind string
	decoder := newDecoder(io.MultiReader(head, body))
	for _, err = decoder.ReadToken(); err == nil && decoder.PeekKind() != '}'; {
		var key jsontext.Token
		if key, err = decoder.ReadToken(); err != nil {
			break
		}
		switch name := key.String(); {
		case name == "apiVersion":
			err = json.UnmarshalDecode(decoder, &apiVersion)
		case name == "kind":
			err = json.UnmarshalDecode(decoder, &kind)
		case name == "metadata":
			err = json.UnmarshalDecode(decoder, &page)
		case name == "items" && decoder.PeekKind() == '[':
			err = readItems(decoder, apiVersion, strings.TrimSuffix(kind, "List"), visit)
		default:
			err = decoder.SkipValue()
		}
	}
	return page, err
}

// readItems adds the apiVersion and kind, which a list of a built-in kind gives only once, before its items.
// A list of custom resources has them in each item, and its own kind comes last.
func readItems(decoder *jsontext.Decoder, apiVersion, kind string, visit func(Object) error) error {
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	header := fmt.Appendf(nil, `{"kind":%q,"apiVersion":%q,`, kind, apiVersion)
	buffer := header
	for decoder.PeekKind() != ']' {
		item, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if bytes.HasPrefix(item, []byte(`{"metadata"`)) {
			buffer = append(buffer[:len(header)], item[1:]...)
			item = buffer
		}
		if err := visit(newObject(item)); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}
