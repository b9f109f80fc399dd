terraform {
  backend "s3" {
    bucket = "acme-states"
    key    = "staging.tfstate"
    region = "eu-west-1"
  }
}

provider "aws" {
  region = "eu-west-1"
}

resource "aws_s3_bucket" "b" {
  bucket = "acme-staging-uploads"
}

resource "aws_sqs_queue" "jobs" {
  name                      = "acme-staging-jobs"
  message_retention_seconds = 86400
}

output "bucket_arn" {
  value = aws_s3_bucket.b.arn
}
