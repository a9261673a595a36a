use crate::provider::samples::*;

#[test]
fn the_file_is_kept_until_the_ccm_reads_it_otherwise() {
    let text = "# ours\n[global]\nzone=eu-west-1b\nDisableStrictZoneCheck\n[ServiceOverride \"a\"]\nService=elasticloadbalancing\nURL=https://vpce\n";
    assert_eq!(convert("aws", 26, text).config.text(), text);
    assert_eq!(convert("aws", 27, text).config.text(), text.replace("DisableStrictZoneCheck\n", ""));
    let sdk2 = convert("aws", 29, text);
    let overrides: Vec<_> = sdk2.config.entries().into_iter().skip(1).map(|[.., value]| value).collect();
    assert_eq!(overrides, ["Elastic Load Balancing", "https://vpce", "Elastic Load Balancing v2", "https://vpce"]);
    assert_eq!(sdk2.needs.region.unwrap(), "eu-west-1");
}

#[test]
fn the_iam_actions_that_are_new_are_named_from_the_ccm_that_needs_them() {
    let fixes = |minor| convert("aws", minor, "").findings.into_iter().map(|finding| finding.fix).collect::<Vec<_>>();
    assert_eq!(fixes(25), [""; 0]);
    assert_each_says(&fixes(26), &["ec2:DescribeAvailabilityZones"]);
}
