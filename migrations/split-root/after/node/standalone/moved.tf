moved {
  from = aws_cloudwatch_log_group.this
  to   = module.node.aws_cloudwatch_log_group.this
}
