terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = "eu-west-1"
}

resource "aws_elasticache_replication_group" "sessions" {
  replication_group_id = "sessions"
  description          = "Sessions of the shop"
  node_type            = "cache.t3.micro"
  num_cache_clusters   = 2
}

data "aws_elasticache_replication_group" "shared" {
  replication_group_id = aws_elasticache_replication_group.sessions.id
}

output "shared_clusters" {
  value = data.aws_elasticache_replication_group.shared.num_cache_clusters
}
