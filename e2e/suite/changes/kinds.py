"""The types of resource that the pairs are made of."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Kind:
    """In `body`, NAME is the object's name. A new VERSION replaces the object, and a new NOTE updates it in place."""

    name: str
    stake: Literal["data", "service", "other"]
    body: str
    ignorable: str  # An argument for `ignore_changes`.


# The pairs list `terraform_data` under `holds_data`. It is the one type that no stand-in serves.
BUILT_IN = Kind("terraform_data", "data", 'triggers_replace = "${NAME}-${VERSION}"; input = NOTE', "triggers_replace")
KINDS = [
    BUILT_IN,
    Kind("aws_s3_bucket", "data", 'bucket = "${NAME}-${VERSION}"; tags = { note = NOTE }', "bucket"),
    Kind("aws_sqs_queue", "data", "name = NAME; fifo_queue = VERSION == 1; delay_seconds = NOTE", "name"),
    Kind("aws_dynamodb_table", "data", 'name = NAME; hash_key = "key${VERSION}"; read_capacity = NOTE', "hash_key"),
    Kind(
        "aws_ebs_volume",
        "data",
        'availability_zone = "zone-${VERSION}"; tags = { Name = NAME, note = NOTE }',
        "availability_zone",
    ),
    Kind(
        "aws_rds_cluster",
        "data",
        'cluster_identifier = NAME; engine = "aurora-mysql"; storage_encrypted = VERSION == 1; tags = { note = NOTE }',
        "storage_encrypted",
    ),
    Kind("google_storage_bucket", "data", 'name = NAME; location = "L${VERSION}"; labels = { note = NOTE }', "name"),
    Kind(
        "azurerm_storage_container",
        "data",
        'name = "${NAME}-${VERSION}"; storage_account_id = "account"; metadata = { note = NOTE }',
        "name",
    ),
    Kind("aws_cloudwatch_log_group", "service", 'name = "${NAME}-${VERSION}"; retention_in_days = NOTE', "name"),
    Kind("aws_iam_role", "other", 'name = NAME; path = "/${VERSION}/"; assume_role_policy = "NOTE"', "path"),
]
BY_NAME = {kind.name: kind for kind in KINDS}
SAMPLE = "".join(f'resource "{kind.name}" "sample" {{}}\n' for kind in KINDS if kind is not BUILT_IN)
