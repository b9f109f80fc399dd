terraform {
  backend "s3" {
    bucket = "acme-states"
    key    = "prod.tfstate"
    region = "eu-west-1"
  }
}

provider "aws" {
  region = "eu-west-1"
}

resource "aws_s3_bucket" "b" {
  bucket = "acme-prod-uploads"
}

resource "aws_sqs_queue" "jobs" {
  name                      = "acme-prod-jobs"
  message_retention_seconds = 1209600
}

output "bucket_arn" {
  value = aws_s3_bucket.b.arn
}
