provider "aws" {
  region = "us-west-2"
}

provider "aws" {
  alias  = "reports"
  region = "eu-west-1"
}

module "reports" {
  source = "./reports"

  providers = {
    aws = aws.reports
  }
}

resource "aws_sqs_queue" "jobs" {
  name = "jobs"

  depends_on = [module.reports]
}

output "reports_bucket" {
  value = module.reports.bucket
}
