terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 5.0" }
  }
}

provider "aws" {
  region = "eu-west-1"

  endpoints {
    opsworks = "http://localhost:4566"
    sdb      = "http://localhost:4566"
    sqs      = "http://localhost:4566"
  }
}

resource "aws_sqs_queue" "jobs" {
  name = "jobs"
}
