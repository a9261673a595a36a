apiVersion: v2
name: aws-cloud-controller-manager
description: The lab's own chart, with the object names, selectors and values of upstream's.
version: 0.0.0
