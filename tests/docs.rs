pub fn contracts() -> Vec<String> {
    Vec::new()
}
