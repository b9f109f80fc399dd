output "db_id" {
  value = terraform_data.db.id
}
