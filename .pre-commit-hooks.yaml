- id: tfmigrate
  name: tfmigrate
  description: Fails when a Terraform module configures its own provider, and shows the fix
  language: rust
  entry: tfmigrate plan --detailed-exitcode
  files: \.(tf|tofu)(\.json)?$|(^|/)terragrunt\.hcl$
  pass_filenames: false

# pre-commit does not count a deleted file as changed, and a deletion is what this looks for. So it always runs.
- id: tfmigrate-check
  name: tfmigrate check
  description: Fails when a commit would destroy or misplace a Terraform object
  language: rust
  entry: tfmigrate check
  always_run: true
  pass_filenames: false
  verbose: true
  stages: [pre-commit]
