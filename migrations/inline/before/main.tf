module "queue" {
  source = "./queue"
  name   = "orders"
}

output "queue_url" {
  value = module.queue.url
}
