terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = "eu-west-1"
}

resource "aws_cloudformation_stack_set" "queues" {
  name                    = "queues"
  administration_role_arn = "arn:aws:iam::123456789012:role/stacks"
  template_body           = jsonencode({ Resources = { Jobs = { Type = "AWS::SQS::Queue", Properties = { QueueName = "jobs" } } } })
}

resource "aws_cloudformation_stack_set_instance" "queues" {
  stack_set_name            = aws_cloudformation_stack_set.queues.name
  account_id                = "123456789012"
  stack_set_instance_region = "us-east-1"
}

output "deployed_in" {
  value = aws_cloudformation_stack_set_instance.queues.stack_set_instance_region
}
