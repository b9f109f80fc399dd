terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = "eu-west-1"
}

data "aws_connect_hours_of_operation" "office" {
  instance_id = "aaaaaaaa-bbbb-cccc-dddd-111111111111"
  name        = "Office"
}

output "hours" {
  value = data.aws_connect_hours_of_operation.office.arn
}
