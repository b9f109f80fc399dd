variable "replica_region" {
  description = "The region of what uses aws.replica. With null, it is that of the provider."
  type        = string
  default     = null
}
