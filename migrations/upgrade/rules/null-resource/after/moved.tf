moved {
  from = null_resource.seed
  to   = terraform_data.seed
}

moved {
  from = null_resource.label
  to   = terraform_data.label
}
