package main

import (
	"context"
	"errors"
	"slices"

	"github.com/container-storage-interface/spec/lib/go/csi"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
)

const fsTypeKey = "csi.storage.k8s.io/fstype"

var logger = klog.Background()

func (s sidecar) provision(ctx context.Context) error {
	claims, err := s.api.CoreV1().PersistentVolumeClaims("").List(ctx, meta.ListOptions{})
	for _, claim := range claims.Items {
		name := "pvc-" + string(claim.UID)
		if claim.Annotations["volume.beta.kubernetes.io/storage-provisioner"] != s.driver || claim.Spec.VolumeName != "" {
			continue
		} else if _, err := s.api.CoreV1().PersistentVolumes().Get(ctx, name, meta.GetOptions{}); err == nil {
			continue
		}
		reference := core.ObjectReference{Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
		if failure := s.createVolume(ctx, name, claim, reference); failure != nil {
			event := core.Event{
				ObjectMeta: meta.ObjectMeta{GenerateName: claim.Name}, InvolvedObject: reference, LastTimestamp: meta.Now(),
				Type: core.EventTypeWarning, Reason: "ProvisioningFailed", Message: failure.Error(),
			}
			_, unrecorded := s.api.CoreV1().Events(claim.Namespace).Create(ctx, &event, meta.CreateOptions{})
			err = errors.Join(err, failure, unrecorded)
		}
	}
	return err
}

// The lab has one zone, so any Node's will do.
func (s sidecar) topology(ctx context.Context) ([]*csi.Topology, error) {
	nodes, err := s.api.CoreV1().Nodes().List(ctx, meta.ListOptions{})
	if err != nil {
		return nil, err
	}
	driver, err := s.registration(ctx, nodes.Items[0].Name)
	segments := map[string]string{}
	for _, key := range driver.TopologyKeys {
		segments[key] = nodes.Items[0].Labels[key]
	}
	return []*csi.Topology{{Segments: segments}}, err
}

func (s sidecar) createVolume(ctx context.Context, name string, claim core.PersistentVolumeClaim, reference core.ObjectReference) error {
	class, err := s.api.StorageV1().StorageClasses().Get(ctx, *claim.Spec.StorageClassName, meta.GetOptions{})
	topology, unknown := s.topology(ctx)
	if err := errors.Join(err, unknown); err != nil {
		return err
	}
	provisioner := class.Provisioner
	if provisioner != s.driver {
		class = must(s.translator.TranslateInTreeStorageClassToCSI(logger, provisioner, class))
	}
	mount := capability(class.Parameters[fsTypeKey])
	delete(class.Parameters, fsTypeKey)
	created, err := s.controller.CreateVolume(ctx, &csi.CreateVolumeRequest{
		Name: name, Parameters: class.Parameters, VolumeCapabilities: []*csi.VolumeCapability{mount},
		CapacityRange:             &csi.CapacityRange{RequiredBytes: claim.Spec.Resources.Requests.Storage().Value()},
		AccessibilityRequirements: &csi.TopologyRequirement{Requisite: topology, Preferred: topology},
	})
	if err != nil {
		return err
	}
	source := core.CSIPersistentVolumeSource{Driver: s.driver, VolumeHandle: created.Volume.VolumeId, FSType: mount.GetMount().FsType}
	volume := &core.PersistentVolume{
		ObjectMeta: meta.ObjectMeta{Name: name, Annotations: map[string]string{"pv.kubernetes.io/provisioned-by": provisioner}},
		Spec: core.PersistentVolumeSpec{
			AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests, ClaimRef: &reference,
			PersistentVolumeReclaimPolicy: *class.ReclaimPolicy, StorageClassName: class.Name,
			PersistentVolumeSource: core.PersistentVolumeSource{CSI: &source},
		},
	}
	if provisioner != s.driver {
		volume = must(s.translator.TranslateCSIPVToInTree(volume))
	}
	_, err = s.api.CoreV1().PersistentVolumes().Create(ctx, volume, meta.CreateOptions{})
	return err
}

func (s sidecar) deleteReleased(ctx context.Context) error {
	volumes := s.api.CoreV1().PersistentVolumes()
	list, err := volumes.List(ctx, meta.ListOptions{})
	for _, volume := range list.Items {
		owners := []string{volume.Annotations["pv.kubernetes.io/provisioned-by"], volume.Annotations["pv.kubernetes.io/migrated-to"]}
		isDue := volume.Status.Phase == core.VolumeReleased && volume.Spec.PersistentVolumeReclaimPolicy == core.PersistentVolumeReclaimDelete
		if !isDue || !slices.Contains(owners, s.driver) {
			continue
		}
		// The cloud refuses while the volume is attached.
		_, failure := s.controller.DeleteVolume(ctx, &csi.DeleteVolumeRequest{VolumeId: s.source(&volume).VolumeHandle})
		if failure == nil {
			others := slices.DeleteFunc(volume.Finalizers, func(name string) bool { return name == s.finalizer() })
			_, failure = volumes.Patch(ctx, volume.Name, types.MergePatchType, finalizers(others), meta.PatchOptions{})
			failure = errors.Join(failure, volumes.Delete(ctx, volume.Name, meta.DeleteOptions{}))
		}
		err = errors.Join(err, failure)
	}
	return err
}
