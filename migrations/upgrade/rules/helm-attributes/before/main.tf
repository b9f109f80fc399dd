terraform {
  required_providers {
    helm = { source = "hashicorp/helm", version = "~> 2.0" }
  }
}

provider "helm" {
  kubernetes {
    host = "https://127.0.0.1:6443"

    exec {
      api_version = "client.authentication.k8s.io/v1beta1"
      command     = "get-token"
    }
  }
}

variable "settings" {
  type    = map(string)
  default = { class = "public" }
}

resource "helm_release" "ingress" {
  name  = "ingress"
  chart = "./chart"

  set {
    name  = "replicas"
    value = 2
  }

  # The load balancer is made elsewhere.
  set {
    name  = "service.type"
    value = "NodePort"
  }

  dynamic "set" {
    for_each = var.settings

    content {
      name  = set.key
      value = set.value
    }
  }
}

output "revision" {
  value = helm_release.ingress.metadata[0].revision
}

output "values" {
  value = helm_release.ingress.metadata[0].values
}
