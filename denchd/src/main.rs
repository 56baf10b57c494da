fn main() -> std::process::ExitCode {
    denchd::main()
}
