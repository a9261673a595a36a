//! A shell on a host that runs one script after another. To start an ssh for each of them took more time than all
//! else in a large migration.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Output, Stdio};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

pub struct Session {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// A line that no host's output has.
    mark: String,
}

impl Session {
    /// `command` must lead to a `sh -s`.
    pub fn start(command: &mut Command, mark: &str) -> io::Result<Self> {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, input, output: BufReader::new(output), mark: format!("\n{mark}\n") })
    }

    /// Its host may have rebooted since its last script.
    pub async fn is_alive(&mut self) -> bool {
        self.exchange::<1>(&format!("printf '{}'\n", self.mark)).await.is_some()
    }

    /// The script gets a shell of its own, on standard input, as it would from a login of its own. With the output
    /// comes the session, unless that has ended: the output is then that of its own process.
    pub async fn run(mut self, script: &str) -> io::Result<(Output, Option<Self>)> {
        let (script, mark) = (script.replace('\'', r"'\''"), &self.mark);
        let request = format!(
            "{{ errors=$(printf %s '{script}' | sh -s 2>&1 >&3 3>&-); }} 3>&1; printf '{mark}%s{mark}%s{mark}' $? \"$errors\"\n"
        );
        match self.exchange(&request).await {
            Some([stdout, code, stderr]) => {
                let code: i32 = String::from_utf8_lossy(&code).parse().map_err(|_| io::ErrorKind::InvalidData)?;
                Ok((Output { status: ExitStatus::from_raw(code << 8), stdout, stderr }, Some(self)))
            }
            None => {
                drop((self.input, self.output));
                Ok((self.child.wait_with_output().await?, None))
            }
        }
    }

    /// The parts of the answer, each of which ends with the mark.
    async fn exchange<const PARTS: usize>(&mut self, request: &str) -> Option<[Vec<u8>; PARTS]> {
        // The shell reads the whole request before it writes anything.
        self.input.write_all(request.as_bytes()).await.ok()?;
        let mut parts = [const { Vec::new() }; PARTS];
        for part in &mut parts {
            while !part.ends_with(self.mark.as_bytes()) {
                self.output.read_until(b'\n', part).await.ok().filter(|bytes| *bytes > 0)?;
            }
            part.truncate(part.len() - self.mark.len());
        }
        Some(parts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn each_script_has_its_own_output_status_and_variables() {
        for shell in ["sh", "bash"] {
            let session = Session::start(Command::new(shell).arg("-s"), "mark").unwrap();
            let first = "set -eu\nleft='a b'\nprintf '%s\\0\\n' \"$left\"; echo 'it failed' >&2; exit 3";
            let (output, session) = session.run(first).await.unwrap();
            assert_eq!(
                (output.status.code(), &output.stdout[..], &output.stderr[..]),
                (Some(3), &b"a b\0\n"[..], &b"it failed"[..])
            );
            let mut session = session.unwrap();
            assert!(session.is_alive().await);
            let (output, session) = session.run("printf %s \"${left:-none}\"").await.unwrap();
            assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"none"[..]));
            let mut session = session.unwrap();
            session.child.kill().await.unwrap();
            assert!(!session.is_alive().await);
        }
    }

    #[tokio::test]
    async fn a_login_that_fails_gives_its_own_status_and_cause() {
        let session = Session::start(Command::new("sh").args(["-c", "echo denied >&2; exit 255"]), "mark").unwrap();
        let (output, session) = session.run("true").await.unwrap();
        assert_eq!((output.status.code(), &output.stderr[..], session.is_none()), (Some(255), &b"denied\n"[..], true));
    }
}
