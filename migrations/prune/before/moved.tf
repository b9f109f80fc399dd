moved {
  from = terraform_data.main
  to   = terraform_data.queue
}

moved {
  from = terraform_data.queue
  to   = terraform_data.orders
}
