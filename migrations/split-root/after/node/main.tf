terraform {
  required_version = ">= 1.5"

  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "name" {
  description = "Names the log group."
  type        = string
}

variable "region" {
  type = string
}

resource "aws_cloudwatch_log_group" "this" {
  name = var.name
}

output "arn" {
  value = aws_cloudwatch_log_group.this.arn
}
