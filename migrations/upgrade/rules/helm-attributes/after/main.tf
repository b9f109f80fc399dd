terraform {
  required_providers {
    helm = { source = "hashicorp/helm", version = "~> 3.0" }
  }
}

provider "helm" {
  kubernetes = {
    host = "https://127.0.0.1:6443"

    exec = {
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

  set = concat(
    [
      {
        name  = "replicas"
        value = 2
      },
      # The load balancer is made elsewhere.
      {
        name  = "service.type"
        value = "NodePort"
      },
    ],
    [for key, set in var.settings : {
      name  = key
      value = set
    }],
  )
}

output "revision" {
  value = helm_release.ingress.metadata.revision
}

output "values" {
  value = helm_release.ingress.metadata.values
}
