resource "aws_sqs_queue" "this" {
  name = "orders.fifo"
}

output "queue_url" {
  value = aws_sqs_queue.this.url
}
