//! What is lost when an object of each type is destroyed.

/// A later one is worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stake {
    /// Nothing that a new object would not bring back, or the type is not listed.
    Other,
    /// A network, cluster, machine, load balancer, cache or log group: an outage, or data that is meant to expire.
    Service,
    /// A database, bucket, disk, key, secret, queue or zone: what it holds does not come back.
    Data,
}

/// Each group of types, after what it is.
#[rustfmt::skip]
pub const GROUPS: &[(Stake, &str, &[&str])] = &[
    (Stake::Data, "a database", &[
        "aws_db_instance", "aws_docdb_cluster", "aws_docdb_global_cluster", "aws_docdbelastic_cluster", "aws_dsql_cluster",
        "aws_dynamodb_global_table", "aws_dynamodb_table", "aws_elasticsearch_domain", "aws_keyspaces_keyspace",
        "aws_keyspaces_table", "aws_lightsail_database", "aws_memorydb_cluster", "aws_neptune_cluster",
        "aws_neptune_global_cluster", "aws_neptunegraph_graph", "aws_opensearch_domain",
        "aws_opensearchserverless_collection", "aws_qldb_ledger", "aws_rds_cluster", "aws_rds_global_cluster",
        "aws_redshift_cluster", "aws_redshiftserverless_namespace", "aws_s3tables_table",
        "aws_timestreaminfluxdb_db_instance", "aws_timestreamwrite_database", "aws_timestreamwrite_table",
        "azurerm_cosmosdb_account", "azurerm_cosmosdb_cassandra_keyspace", "azurerm_cosmosdb_cassandra_table",
        "azurerm_cosmosdb_gremlin_database", "azurerm_cosmosdb_gremlin_graph", "azurerm_cosmosdb_mongo_collection",
        "azurerm_cosmosdb_mongo_database", "azurerm_cosmosdb_postgresql_cluster", "azurerm_cosmosdb_sql_container",
        "azurerm_cosmosdb_sql_database", "azurerm_cosmosdb_table", "azurerm_kusto_cluster", "azurerm_kusto_database",
        "azurerm_mariadb_database", "azurerm_mariadb_server", "azurerm_mongo_cluster", "azurerm_mssql_database",
        "azurerm_mssql_managed_database", "azurerm_mssql_managed_instance", "azurerm_mssql_server", "azurerm_mysql_database",
        "azurerm_mysql_flexible_database", "azurerm_mysql_flexible_server", "azurerm_mysql_server",
        "azurerm_postgresql_database", "azurerm_postgresql_flexible_server", "azurerm_postgresql_flexible_server_database",
        "azurerm_postgresql_server", "azurerm_search_service", "azurerm_sql_database", "azurerm_sql_server",
        "azurerm_synapse_sql_pool", "google_alloydb_cluster", "google_bigquery_dataset", "google_bigquery_table",
        "google_bigtable_instance", "google_bigtable_table", "google_firestore_database", "google_spanner_database",
        "google_spanner_instance", "google_sql_database", "google_sql_database_instance",
    ]),
    (Stake::Data, "a bucket", &[
        "aws_glacier_vault", "aws_lightsail_bucket", "aws_s3_bucket", "aws_s3_directory_bucket", "aws_s3tables_table_bucket",
        "azurerm_storage_account", "azurerm_storage_container", "azurerm_storage_data_lake_gen2_filesystem",
        "azurerm_storage_table", "google_storage_bucket",
    ]),
    (Stake::Data, "a disk or file system", &[
        "aws_ebs_volume", "aws_efs_file_system", "aws_fsx_lustre_file_system", "aws_fsx_ontap_file_system",
        "aws_fsx_ontap_volume", "aws_fsx_openzfs_file_system", "aws_fsx_openzfs_volume", "aws_fsx_windows_file_system",
        "aws_lightsail_disk", "azurerm_managed_disk", "azurerm_netapp_volume", "azurerm_storage_share", "google_compute_disk",
        "google_compute_region_disk", "google_filestore_instance", "google_netapp_volume", "kubernetes_persistent_volume",
        "kubernetes_persistent_volume_claim", "kubernetes_persistent_volume_claim_v1", "kubernetes_persistent_volume_v1",
    ]),
    (Stake::Data, "a backup", &[
        "aws_backup_vault", "aws_db_cluster_snapshot", "aws_db_snapshot", "aws_ebs_snapshot",
        "azurerm_data_protection_backup_vault", "azurerm_recovery_services_vault", "azurerm_snapshot",
        "google_backup_dr_backup_vault", "google_compute_snapshot",
    ]),
    (Stake::Data, "a key, without which nothing that it encrypted or signed can be used", &[
        "aws_acmpca_certificate_authority", "aws_cloudhsm_v2_cluster", "aws_kms_external_key", "aws_kms_key",
        "aws_kms_replica_key", "azurerm_key_vault_key", "azurerm_key_vault_managed_hardware_security_module",
        "google_kms_crypto_key", "google_kms_key_ring", "google_privateca_certificate_authority",
    ]),
    (Stake::Data, "a store of secrets", &[
        "aws_secretsmanager_secret", "azurerm_key_vault", "azurerm_key_vault_secret", "google_secret_manager_regional_secret",
        "google_secret_manager_secret",
    ]),
    (Stake::Data, "a queue or stream, with the messages that wait in it", &[
        "aws_kinesis_stream", "aws_mq_broker", "aws_msk_cluster", "aws_msk_serverless_cluster", "aws_sqs_queue",
        "azurerm_eventhub", "azurerm_eventhub_namespace", "azurerm_servicebus_namespace", "azurerm_servicebus_queue",
        "azurerm_servicebus_subscription", "azurerm_servicebus_topic", "azurerm_storage_queue", "google_cloud_tasks_queue",
        "google_managed_kafka_cluster", "google_pubsub_subscription",
    ]),
    (Stake::Data, "a DNS zone, whose successor gets other name servers", &[
        "aws_route53_zone", "azurerm_dns_zone", "azurerm_private_dns_zone", "google_dns_managed_zone",
    ]),
    (Stake::Data, "a repository of images, packages or code", &[
        "aws_codeartifact_repository", "aws_codecommit_repository", "aws_ecr_repository", "aws_ecrpublic_repository",
        "azurerm_container_registry", "google_artifact_registry_repository", "google_sourcerepo_repository",
    ]),
    (Stake::Data, "a directory of users", &["aws_cognito_user_pool", "aws_directory_service_directory"]),
    (Stake::Data, "a container, and all that is in it goes with it", &[
        "aws_organizations_account", "azurerm_resource_group", "google_project", "kubernetes_namespace", "kubernetes_namespace_v1",
    ]),
    (Stake::Service, "a network, or an address that others rely on", &[
        "aws_cloudfront_distribution", "aws_ec2_transit_gateway", "aws_eip", "aws_nat_gateway", "aws_subnet", "aws_vpc",
        "aws_vpn_connection", "azurerm_firewall", "azurerm_nat_gateway", "azurerm_public_ip", "azurerm_subnet",
        "azurerm_virtual_network", "azurerm_virtual_network_gateway", "google_compute_address",
        "google_compute_global_address", "google_compute_network", "google_compute_subnetwork",
    ]),
    (Stake::Service, "a cluster, or a member of one", &[
        "aws_docdb_cluster_instance", "aws_ecs_cluster", "aws_eks_cluster", "aws_eks_node_group", "aws_emr_cluster",
        "aws_neptune_cluster_instance", "aws_rds_cluster_instance", "azurerm_kubernetes_cluster",
        "azurerm_kubernetes_cluster_node_pool", "google_alloydb_instance", "google_composer_environment",
        "google_container_cluster", "google_container_node_pool", "google_dataproc_cluster",
    ]),
    (Stake::Service, "a machine", &[
        "aws_instance", "aws_lightsail_instance", "azurerm_linux_virtual_machine", "azurerm_linux_virtual_machine_scale_set",
        "azurerm_virtual_machine", "azurerm_windows_virtual_machine", "azurerm_windows_virtual_machine_scale_set",
        "google_compute_instance",
    ]),
    (Stake::Service, "a load balancer", &[
        "aws_alb", "aws_elb", "aws_lb", "azurerm_application_gateway", "azurerm_lb", "google_compute_forwarding_rule",
        "google_compute_global_forwarding_rule",
    ]),
    (Stake::Service, "a cache", &[
        "aws_dax_cluster", "aws_elasticache_cluster", "aws_elasticache_replication_group", "aws_elasticache_serverless_cache",
        "azurerm_redis_cache", "google_memcache_instance", "google_redis_cluster", "google_redis_instance",
    ]),
    (Stake::Service, "a store of logs", &[
        "aws_cloudwatch_log_group", "azurerm_log_analytics_workspace", "google_logging_project_bucket_config",
    ]),
];

/// The arguments with which a provider or a cloud refuses to delete an object.
pub const PROTECTING: &[&str] = &[
    "delete_protection",
    "deletion_protection",
    "deletion_protection_enabled",
    "disable_api_termination",
    "enable_deletion_protection",
    "termination_protection",
];

impl Stake {
    /// The stake of a resource type, and what such an object is, as in "a database".
    pub fn of(type_name: &str) -> (Self, &'static str) {
        let group = GROUPS.iter().find(|(_, _, types)| types.contains(&type_name));
        group.map_or((Self::Other, ""), |(stake, noun, _)| (*stake, noun))
    }
}
