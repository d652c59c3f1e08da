package kube

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/pager"
)

// A Query selects objects of one resource. Its other fields are optional.
type Query struct {
	Resource        Resource
	Namespace, Name string
	Labels          string
	// MetadataOnly makes List cheap for kinds whose content is not needed.
	MetadataOnly bool
}

func (q Query) options() metav1.ListOptions {
	options := metav1.ListOptions{LabelSelector: q.Labels}
	if q.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", q.Name).String()
	}
	return options
}

// List calls each for every match, a page at a time. Unless the query is for
// metadata only, the objects are *unstructured.Unstructured.
func (c *Client) List(ctx context.Context, q Query, each func(metav1.Object)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if q.MetadataOnly {
			return c.metadata.Resource(q.Resource.GroupVersionResource).Namespace(q.Namespace).List(ctx, options)
		}
		return c.Objects(q.Resource, q.Namespace).List(ctx, options)
	})
	pages.PageSize, pages.PageBufferSize = 2000, 1
	return pages.EachListItem(ctx, q.options(), func(object runtime.Object) error {
		each(object.(metav1.Object))
		return nil
	})
}

// News is what Follow has learnt since it last called.
type News struct {
	Objects []*unstructured.Unstructured
	// Whole means that no other match exists; Deleted, that these no longer do.
	Whole, Deleted bool
}

// Follow reports the matches and then every change to them, until done returns
// true or ctx ends. Given a resource version, it reports the changes after it.
// It rides out an API server that is away.
func (c *Client) Follow(ctx context.Context, q Query, version string, done func(News) bool) error {
	client := c.Objects(q.Resource, q.Namespace)
	for pause := NewBackoff(); ; {
		if version == "" {
			if list, err := client.List(ctx, q.options()); err == nil || apierrors.IsNotFound(err) {
				news := News{Whole: true} // The kind itself may have gone.
				for i := 0; err == nil && i < len(list.Items); i++ {
					news.Objects = append(news.Objects, &list.Items[i])
				}
				if done(news) {
					return nil
				}
				if err == nil {
					version = list.GetResourceVersion()
				}
			}
		}
		if version != "" {
			options := q.options()
			options.ResourceVersion = version
			if stream, err := client.Watch(ctx, options); err == nil && drain(stream, done) {
				return nil
			}
			version = ""
		}
		if !pause.Wait(ctx) {
			return ctx.Err()
		}
	}
}

func drain(stream watch.Interface, done func(News) bool) bool {
	defer stream.Stop()
	for event := range stream.ResultChan() {
		object, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			return false
		}
		if done(News{Objects: []*unstructured.Unstructured{object}, Deleted: event.Type == watch.Deleted}) {
			return true
		}
	}
	return false
}
