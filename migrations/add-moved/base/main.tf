locals {
  queues = ["web", "api"]
}

resource "aws_sqs_queue" "queue" {
  count = length(local.queues)

  name = "shop-${local.queues[count.index]}"
}
