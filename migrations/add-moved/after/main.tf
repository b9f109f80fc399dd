locals {
  queues = ["web", "api"]
}

resource "aws_sqs_queue" "queue" {
  for_each = toset(local.queues)

  name = "shop-${each.key}"
}
