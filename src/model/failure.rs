/// The exit codes. They are a public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Error = 1,
    Usage = 2,
    Blocked = 3,
    Unknown = 4,
    Stopped = 5,
    Waiting = 6,
}

/// An error for the operator: its cause, the next step, and the exit code that goes with it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
    /// One line each, below the message.
    pub details: Vec<String>,
    pub hints: Vec<String>,
    /// The API server did not answer, which may pass.
    pub is_outage: bool,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { exit: Exit::Error, message: message.into(), details: Vec::new(), hints: Vec::new(), is_outage: false }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(message).exit(Exit::Usage)
    }

    pub fn blocked(message: impl Into<String>) -> Self {
        Self::new(message).exit(Exit::Blocked)
    }

    pub fn unknown(message: impl Into<String>) -> Self {
        Self::new(message).exit(Exit::Unknown)
    }

    pub fn exit(self, exit: Exit) -> Self {
        Self { exit, ..self }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }
}
