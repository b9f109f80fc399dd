moved {
  from = module.queue.aws_sqs_queue.this
  to   = aws_sqs_queue.this
}
