- id: tfmigrate
  name: tfmigrate
  description: Fails when a Terraform module configures its own provider, and shows the fix
  language: rust
  entry: tfmigrate plan --detailed-exitcode
  files: \.(tf|tofu)(\.json)?$|(^|/)terragrunt\.hcl$
  pass_filenames: false
