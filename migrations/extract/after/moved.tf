moved {
  from = aws_subnet.private
  to   = module.subnets.aws_subnet.private
}
