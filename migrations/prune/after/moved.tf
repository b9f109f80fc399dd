moved {
  from = terraform_data.queue
  to   = terraform_data.orders
}
