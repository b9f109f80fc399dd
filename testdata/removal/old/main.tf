resource "terraform_data" "this" {
  input = "plain"
}

resource "terraform_data" "shard" {
  count = 2
}

output "id" {
  value = terraform_data.this.id
}

output "shards" {
  value = terraform_data.shard[*].id
}

output "input" {
  value = terraform_data.this.output
}

output "token" {
  value     = terraform_data.this.id
  sensitive = true
}
