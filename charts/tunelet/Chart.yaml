apiVersion: v2
name: tunelet
description: Hyperparameter tuning on Kubernetes from one kubectl apply
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.30.0-0'
keywords: [hyperparameter-tuning, machine-learning, population-based-training]
annotations:
  artifacthub.io/license: Apache-2.0
  artifacthub.io/operator: 'true'
