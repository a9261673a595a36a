use crate::provider::samples::*;

#[test]
fn the_api_key_becomes_a_file_that_the_config_names() {
    let conversion = convert("ibm", 28, sample("ibm").config);
    assert_eq!((&*conversion.needs.secret_files["api-key"], conversion.value("api-key")), (PASSWORD, None));
    let written = ["g2Credentials", "g2workerServiceAccountID", "version"].map(|key| conversion.value(key).unwrap());
    assert_eq!(written, ["/etc/cloud-controller-manager/api-key", "a", "1.1.0"]);
}

#[test]
fn outside_a_vpc_each_node_needs_its_labels() {
    let hazards = sample("ibm").hazards_of(|s| *s.cloud_config.edit() = "[provider]\naccountID=a\nclusterID=c".into());
    assert_eq!(hazards.iter().filter(|found| found.starts_with("blocker provider-id")).count(), 5);
}

#[test]
fn before_1_23_so_does_each_node_in_one() {
    let hazards = |minor: u16| {
        let mut hazards = sample("ibm").hazards_of(|s| *s.version.edit() = format!("v1.{minor}.0"));
        hazards.retain(|found| found.starts_with("blocker"));
        hazards
    };
    assert_each_says(&hazards(22), &["blocker provider-id", "only by its labels"]);
    assert_eq!(hazards(23), [""; 0]);
}

#[test]
fn only_a_vpc_gets_the_service_controller() {
    let gets_it = |config: &str| {
        let (mut snapshot, options) = (sample("ibm").snapshot(), Default::default());
        *snapshot.cloud_config.edit() = config.into();
        crate::provider::CcmSpec::new(&super::Ibm, &snapshot, &options).unwrap().gets(crate::model::Controller::Service)
    };
    assert_eq!([sample("ibm").config, "[provider]\naccountID=a\nclusterID=c"].map(gets_it), [true, false]);
}

#[test]
fn a_name_that_is_no_instances_is_foreseen() {
    let hazards = |name: &str| {
        let mut found = sample("ibm").hazards_of(|s| s.edit_node(crate::model::recorded::W1).name = name.into());
        found.retain(|found| found.contains("this whole name"));
        found.len()
    };
    assert_eq!(["w1.example", "w1"].map(hazards), [1, 0]);
}
