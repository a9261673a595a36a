package main

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/container-storage-interface/spec/lib/go/csi"
	storage "k8s.io/api/storage/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

type object = map[string]any

func finalizers(names []string) []byte {
	return must(json.Marshal(object{"metadata": object{"finalizers": names}}))
}

func (s sidecar) registration(ctx context.Context, node string) (storage.CSINodeDriver, error) {
	found, err := s.api.StorageV1().CSINodes().Get(ctx, node, meta.GetOptions{})
	for _, driver := range found.Spec.Drivers {
		if driver.Name == s.driver {
			return driver, nil
		}
	}
	return storage.CSINodeDriver{}, errors.Join(err, errors.New("the driver is not registered on "+node))
}

func (s sidecar) attach(ctx context.Context) error {
	list, err := s.api.StorageV1().VolumeAttachments().List(ctx, meta.ListOptions{})
	for _, attachment := range list.Items {
		if attachment.Spec.Attacher == s.driver && (!attachment.Status.Attached || attachment.DeletionTimestamp != nil) {
			err = errors.Join(err, s.syncAttachment(ctx, attachment))
		}
	}
	return err
}

// As the oldest attachers do, it leaves its finalizer on a volume until that is deleted.
func (s sidecar) syncAttachment(ctx context.Context, attachment storage.VolumeAttachment) error {
	attachments, volumes := s.api.StorageV1().VolumeAttachments(), s.api.CoreV1().PersistentVolumes()
	volume, err := volumes.Get(ctx, *attachment.Spec.Source.PersistentVolumeName, meta.GetOptions{})
	node, unregistered := s.registration(ctx, attachment.Spec.NodeName)
	if err := errors.Join(err, unregistered); err != nil {
		return err
	}
	patch := func(body []byte, subresources ...string) error {
		_, err := attachments.Patch(ctx, attachment.Name, types.MergePatchType, body, meta.PatchOptions{}, subresources...)
		return err
	}
	source := s.source(volume)
	if attachment.DeletionTimestamp != nil {
		request := csi.ControllerUnpublishVolumeRequest{VolumeId: source.VolumeHandle, NodeId: node.NodeID}
		if _, err := s.controller.ControllerUnpublishVolume(ctx, &request); err != nil {
			return err
		}
		return patch(finalizers(nil))
	}
	if !slices.Contains(volume.Finalizers, s.finalizer()) {
		_, err = volumes.Patch(ctx, volume.Name, types.MergePatchType, finalizers(append(volume.Finalizers, s.finalizer())), meta.PatchOptions{})
	}
	if err := errors.Join(err, patch(finalizers([]string{s.finalizer()}))); err != nil {
		return err
	}
	published, err := s.controller.ControllerPublishVolume(ctx, &csi.ControllerPublishVolumeRequest{
		VolumeId: source.VolumeHandle, NodeId: node.NodeID, VolumeCapability: capability(source.FSType),
	})
	if err != nil {
		return err
	}
	return patch(must(json.Marshal(object{"status": object{"attached": true, "attachmentMetadata": published.PublishContext}})), "status")
}

func (s sidecar) finalizer() string {
	return "external-attacher/" + strings.ReplaceAll(s.driver, ".", "-")
}
