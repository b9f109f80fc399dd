variable "name" {}
variable "region" {}

resource "aws_cloudwatch_log_group" "this" {
  name = var.name
}

output "arn" {
  value = aws_cloudwatch_log_group.this.arn
}
