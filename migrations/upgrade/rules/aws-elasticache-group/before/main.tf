terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 4.0" }
  }
}

provider "aws" {
  region = "eu-west-1"
}

resource "aws_elasticache_replication_group" "sessions" {
  replication_group_id          = "sessions"
  replication_group_description = "Sessions of the shop"
  node_type                     = "cache.t3.micro"
  number_cache_clusters         = 2
}

data "aws_elasticache_replication_group" "shared" {
  replication_group_id = aws_elasticache_replication_group.sessions.id
}

output "shared_clusters" {
  value = data.aws_elasticache_replication_group.shared.number_cache_clusters
}
