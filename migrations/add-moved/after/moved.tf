moved {
  from = aws_sqs_queue.queue[0]
  to   = aws_sqs_queue.queue["web"]
}

moved {
  from = aws_sqs_queue.queue[1]
  to   = aws_sqs_queue.queue["api"]
}
