terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = "eu-west-1"

  endpoints {
    sqs = "http://localhost:4566"
  }
}

resource "aws_sqs_queue" "jobs" {
  name = "jobs"
}
