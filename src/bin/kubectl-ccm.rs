//! The same command, under the name by which kubectl finds `kubectl ccm`.

fn main() -> std::process::ExitCode {
    ccmctl::main()
}
