package ask

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

const listPage = 500

func (c *online) Knows(*kinds.Kind) bool { return true }

func (c *online) Get(ctx context.Context, kind *kinds.Kind, namespace, name string) (engine.Object, error) {
	if name == "" {
		return nil, nil
	}
	body, apiVersion, err := c.read(ctx, kind, "get", func(r *rest.Request) *rest.Request {
		return r.NamespaceIfScoped(namespace, namespace != "").Name(name)
	})
	if body == nil {
		return nil, err
	}
	return decode(kind, apiVersion, body)
}

func (c *online) List(ctx context.Context, kind *kinds.Kind, namespace string) (objects []engine.Object, _ error) {
	for next := ""; ; {
		listed, err := c.page(ctx, kind, namespace, listPage, next)
		if err != nil {
			return nil, err
		}
		objects, next = append(objects, listed.objects...), listed.next
		if next == "" {
			slices.SortFunc(objects, byName)
			return objects, nil
		}
	}
}

// page is part of a list. next is empty on the last.
type page struct {
	objects []engine.Object
	next    string
}

func (c *online) page(ctx context.Context, kind *kinds.Kind, namespace string, size int, next string) (page, error) {
	body, apiVersion, err := c.read(ctx, kind, "list", func(r *rest.Request) *rest.Request {
		return r.NamespaceIfScoped(namespace, namespace != "").Param("limit", strconv.Itoa(size)).Param("continue", next)
	})
	if body == nil {
		return page{}, err
	}
	var list struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := json.Unmarshal(body, &list); err != nil {
		return page{}, err
	}
	objects := make([]engine.Object, len(list.Items))
	for i, item := range list.Items {
		if objects[i], err = decode(kind, apiVersion, item); err != nil {
			return page{}, err
		}
	}
	return page{objects, list.Metadata.Continue}, nil
}

// read returns a nil body and no error if the object or its kind does not exist.
func (c *online) read(ctx context.Context, kind *kinds.Kind, verb string, narrow func(*rest.Request) *rest.Request) (body []byte, apiVersion string, _ error) {
	reply, apiVersion := kind.Read(ctx, c.client, narrow)
	switch err := reply.Error(); {
	case apierrors.IsNotFound(err):
		return nil, "", nil
	case apierrors.IsForbidden(err):
		return nil, "", fmt.Errorf("a permission is missing; ask an administrator for %q on %s: %w", verb, kind.Resource, err)
	case err != nil:
		return nil, "", err
	}
	body, err := reply.Raw()
	return body, apiVersion, err
}

func decode(kind *kinds.Kind, apiVersion string, body []byte) (engine.Object, error) {
	object := kind.New()
	if err := json.Unmarshal(body, object); err != nil {
		return nil, err
	}
	object.GetObjectKind().SetGroupVersionKind(kind.In(apiVersion))
	object.SetManagedFields(nil)
	return object, nil
}

func (c *online) PatchVolume(ctx context.Context, name string, patch []byte) error {
	return kinds.PersistentVolume.Path(c.client.Patch(types.MergePatchType), "v1").Name(name).Body(patch).Do(ctx).Error()
}
