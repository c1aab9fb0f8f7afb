fn main() -> std::process::ExitCode {
    mbefit::cli::main(std::env::args_os()).into()
}
