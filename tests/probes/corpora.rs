//! Public conformance suites, from a folder of `FORMAT/accept/*` and `FORMAT/reject/*`.

use crate::support::Project;

#[test]
#[ignore = "needs DONEGATE_CORPORA, a folder of conformance suites"]
fn every_file_gets_its_listed_answer() {
    let corpora = std::path::absolute(std::env::var("DONEGATE_CORPORA").unwrap()).unwrap();
    let mut wrong = Vec::new();
    for format in ["json", "toml", "yaml", "xml", "csv", "svg"] {
        let keys = match format {
            "svg" => "probe = 'svg-parse'".into(),
            "json" => "probe = 'file-parse', format = 'json', min_bytes = 0, duplicate_keys = 'allow'".into(),
            _ => format!("probe = 'file-parse', format = '{format}', min_bytes = 0"),
        };
        let listed = |(folder, status)| {
            corpora
                .join(format)
                .join(folder)
                .read_dir()
                .into_iter()
                .flatten()
                .map(move |entry| (entry.unwrap().path(), status))
        };
        let files: Vec<_> = [("accept", "pass"), ("reject", "fail")].into_iter().flat_map(listed).collect();
        let checks: String = files
            .iter()
            .enumerate()
            .map(|(index, (path, _))| format!("{index} = {{ {keys}, path = {path:?} }}\n"))
            .collect();
        let tick = Project::new().contract(format!("[check]\n{checks}")).tick();
        let before = wrong.len();
        let results = files.iter().zip(tick["checks"].as_array().unwrap());
        wrong.extend(
            results
                .filter(|((_, status), check)| check["status"] != *status)
                .map(|((path, _), check)| format!("{}: {check}", path.display())),
        );
        println!("{format}: {} of {}", files.len() + before - wrong.len(), files.len());
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
