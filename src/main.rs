//! The `ccmctl` command.

fn main() -> std::process::ExitCode {
    ccmctl::main()
}
