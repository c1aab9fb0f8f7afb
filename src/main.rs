#[global_allocator]
static ALLOCATOR: mbefit::Allocator = mbefit::Allocator;

fn main() -> std::process::ExitCode {
    // Mesa's layer for picking a device asks the display, and without one prints an error that is none. `--device`
    // does the picking here.
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    mbefit::cli::main(std::env::args_os()).into()
}
