//! `explain TYPE`, and what the commands take from the catalogue of providers.

use crate::repo::Repo;

#[test]
fn explain_says_what_replaces_a_type_and_whether_it_holds_data() {
    let repo = Repo::new("");
    insta::assert_snapshot!(repo.run("explain aws_ebs_volume").exits(0).stdout);
    repo.run("explain aws_instance").exits(0).says("when changed while user_data_replace_on_change is true");
    repo.run("explain google_compute_disk").exits(0).says("when it shrinks");
    repo.run("explain data.aws_secretsmanager_secret_version").exits(0).says("a data source").says("secret_string");
    repo.run("explain aws_db_instanse").exits(1).says("did you mean `tfmigrate explain aws_db_instance`?");
    repo.run("explain acme_thing").exits(1);
}
