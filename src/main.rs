mod site;

fn main() -> std::process::ExitCode {
    rplay::main(&site::SHIPPED)
}
