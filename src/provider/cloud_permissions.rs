/// What to grant in the cloud, in the form that the cloud's own tools take.
#[derive(Default)]
pub struct CloudPermissions {
    /// `None` if nothing is needed.
    pub document: Option<String>,
    pub notes: Vec<String>,
}
