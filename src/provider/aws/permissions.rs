//! An IAM policy for the control plane's role.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::config::LISTS_ZONES;
use super::ebs;
use crate::provider::{CcmSpec, CloudPermissions};

pub fn policy(ccm_spec: &CcmSpec, has_driver: bool) -> CloudPermissions {
    let mut statements = Vec::new();
    if ccm_spec.minor >= LISTS_ZONES {
        statements.push(allow("Ccm", &["ec2:DescribeAvailabilityZones", "ec2:DescribeInstanceTopology"], json!("*")));
    }
    let role = ccm_spec.conversion.config.ini().and_then(|config| config.value("Global", "RoleARN"));
    // Keys in variables win over the role, in-tree too.
    let role = role.filter(|_| ccm_spec.secret_env().iter().all(|(name, _)| *name != "AWS_ACCESS_KEY_ID"));
    let holder =
        role.unwrap_or("the identity that kube-controller-manager has, usually the control plane's instance role");
    let mut notes = vec![format!("Attach this IAM policy to {holder}.")];
    if has_driver {
        statements.extend(of_driver(ccm_spec, &mut notes));
    }
    let document = (!statements.is_empty()).then(|| json!({"Version": "2012-10-17", "Statement": statements}));
    CloudPermissions { document: document.map(|document| format!("{document:#}\n")), notes }
}

fn allow(id: &str, actions: &[&str], resource: Value) -> Value {
    json!({"Sid": id, "Effect": "Allow", "Action": actions, "Resource": resource})
}

/// It repeats the in-tree plugin's actions, as policies often tie those to a tag that the driver's volumes lack.
fn of_driver(ccm_spec: &CcmSpec, notes: &mut Vec<String>) -> Vec<Value> {
    let region = ebs::region(ccm_spec).unwrap_or("*");
    let partitions = [
        ("cn-", "aws-cn"),
        ("eusc-", "aws-eusc"),
        ("us-gov-", "aws-us-gov"),
        ("us-iso-", "aws-iso"),
        ("us-isob-", "aws-iso-b"),
    ];
    let partition = partitions.iter().find(|(start, _)| region.starts_with(start)).map_or("aws", |(_, name)| name);
    let [volumes, instances] = ["volume", "instance"].map(|kind| format!("arn:{partition}:ec2:{region}:*:{kind}/*"));
    let on_volumes_if = |id, action, key: &str, value: &str| {
        let mut statement = allow(id, &[action], json!(volumes));
        statement["Condition"] = json!({"StringLike": {key: value}});
        statement
    };
    let reads = [
        "ec2:DescribeAvailabilityZones",
        "ec2:DescribeInstances",
        "ec2:DescribeVolumes",
        "ec2:DescribeVolumesModifications",
    ];
    let mut statements = vec![
        allow("DriverReads", &reads, json!("*")),
        allow("DriverAttaches", &["ec2:AttachVolume", "ec2:DetachVolume"], json!([volumes, instances])),
        allow("DriverResizes", &["ec2:ModifyVolume"], json!(volumes)),
        on_volumes_if("DriverCreates", "ec2:CreateVolume", "aws:RequestTag/CSIVolumeName", "*"),
        on_volumes_if("DriverTagsNewVolumes", "ec2:CreateTags", "ec2:CreateAction", "CreateVolume"),
        // The in-tree plugin's volumes have this tag, and so have the driver's.
        on_volumes_if("DriverDeletes", "ec2:DeleteVolume", "ec2:ResourceTag/kubernetes.io/created-for/pvc/name", "*"),
    ];
    let parameters = ccm_spec.snapshot.storage_classes.items().iter().flat_map(|class| &class.settings);
    let keys: BTreeSet<_> =
        parameters.filter(|(name, _)| name.eq_ignore_ascii_case("kmsKeyId")).map(|(_, key)| key).collect();
    let (arns, others): (Vec<_>, Vec<_>) =
        keys.into_iter().partition(|key| key.starts_with("arn:") && key.contains(":key/"));
    let actions = ["kms:CreateGrant", "kms:Decrypt", "kms:DescribeKey", "kms:GenerateDataKeyWithoutPlaintext"];
    statements.extend((!arns.is_empty()).then(|| allow("DriverUsesKeys", &actions, json!(arns))));
    notes.extend(
        others
            .iter()
            .map(|key| format!("A StorageClass uses the KMS key {key}. Allow {} on its ARN.", actions.join(", "))),
    );
    statements
}
