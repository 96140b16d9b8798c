package main

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/test/internal/expect"
)

const workloadSize = 3

// rollWorkloads replaces two Deployments. kube-controller-manager must get the good one's Pods, which shows that it is
// not locked out. It keeps asking for the bad one's throughout the next disruption.
func (s *site) rollWorkloads(ctx context.Context) error {
	client := s.clients.AppsV1().Deployments(metav1.NamespaceDefault)
	if err := client.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		return err
	}
	s.rollouts++
	good, bad := fmt.Sprint("good-", s.rollouts), fmt.Sprint("bad-", s.rollouts)
	for name, p := range map[string]pod{good: goodPod, bad: foreignImagePod} {
		labels := map[string]string{"app": name}
		if _, err := client.Create(ctx, &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: appsv1.DeploymentSpec{
				Replicas: new(int32(workloadSize)),
				Selector: &metav1.LabelSelector{MatchLabels: labels},
				Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: p.spec()},
			},
		}, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return expect.Eventually(ctx, func() error {
		pods, err := s.clients.CoreV1().Pods(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{LabelSelector: "app=" + good})
		if err == nil && len(pods.Items) != workloadSize {
			return fmt.Errorf("the Deployment %s has %d Pods of %d", good, len(pods.Items), workloadSize)
		}
		return err
	})
}

// checkStored asks what etcd holds, since a write whose answer was lost may have been stored all the same.
// Nothing has deleted a bad Pod since the last check.
func (s *site) checkStored(ctx context.Context) error {
	pods, err := s.clients.CoreV1().Pods(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, p := range pods.Items {
		if p.Spec.HostPID || p.Spec.Containers[0].Image != goodPod.image || p.Spec.SecurityContext.SeccompProfile == nil {
			return fmt.Errorf("the Pod %s, made at %s, is stored although it is bad or was not mutated", p.Name, p.CreationTimestamp)
		}
	}
	return nil
}
