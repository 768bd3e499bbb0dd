//! What `expect`, `xpath` and `schema` make of a file's values.

use super::file_parse::files;
use crate::support::Project;

fn expects(name: &str, content: &str, cases: &[(&str, &str, &str)]) {
    let cases: Vec<_> = cases
        .iter()
        .map(|(path, rule, wanted)| {
            let option = if path.starts_with('$') { "expect" } else { "xpath" };
            (format!("path = '{name}', {option} = {{ {path:?} = {rule} }}"), *wanted)
        })
        .collect();
    Project::new().write(name, content).cases("file-parse", &cases);
}

const NONE: &str = "{ exists = false }";

#[test]
fn a_rule_or_a_filter_that_cannot_apply_never_passes() {
    let content = r#"{"error": "no table", "n": null, "codes": ["500"], "runs": [{"kind": "a", "bad": 0}, {"kind": "b", "bad": "2"}]}"#;
    expects(
        "a.json",
        content,
        &[
            ("$.error", "{ not = 0 }", "fail: which is a string"),
            ("$.n", "{ not = { one_of = [1, 2] } }", "fail: null"),
            ("$.codes", "{ not = { contains = 500 } }", "fail"),
            ("$.runs[?@.bad > 0]", NONE, "fail: at $['runs'][1]"),
            ("$.runs[?!(@.bad <= 0)]", NONE, "fail: compares a string"),
            ("$.runs[?@.bad == 2]", NONE, "fail: compares a string"),
            ("$.runs[?search(@.bad, '^1')]", NONE, "fail: compares a number"),
            ("$.runs[?search(@.kind, '(')]", NONE, "fail: no regex"),
            ("$.error[*]", NONE, "fail: not a list"),
            ("$.runs[*].kind[*]", NONE, "fail: not a list"),
            ("$.runs[?length(@.bad) > 5]", NONE, "fail: the length of a number"),
            ("$..[?@ > 1]", NONE, "fail"),
            ("$.runs[?@.kind == 'a' && @.bad > 0]", NONE, "pass"),
            ("$.runs[?@.absent > 0]", NONE, "pass"),
            ("$..[?@ == 'TODO']", NONE, "pass"),
        ],
    );
}

#[test]
fn text_in_csv_is_a_number_or_a_boolean_where_a_rule_asks() {
    expects(
        "a.csv",
        "zip,price,cost,sold\n007,10.5,9,TRUE\n120,3,2,true\n",
        &[
            ("$[*].price", "{ min = 3, max = 11 }", "pass"),
            ("$[0].zip", "'007'", "pass"),
            ("$[*].sold", "true", "pass"),
            ("$[*].cost", "{ not = { one_of = [2, 4] } }", "fail: a.csv:3:7"),
            ("$[?@.price > 10].zip", "'007'", "pass"),
            ("$[?@.price < @.cost]", NONE, "pass"),
            ("$[?@.price > @.sold]", NONE, "fail: compares"),
            ("$[?@.sold > 1]", NONE, "fail: a string, \"TRUE\""),
        ],
    );
}

#[test]
fn one_element_is_a_list_of_one_and_several_are_each_an_element() {
    let case = "<case bad='2' name='a'><failure/><time unit='s'>1.5</time></case>";
    for cases in [case.into(), format!("{case}{case}")] {
        expects(
            "a.xml",
            &format!("<suite errors='1'>{cases}<props><a>1</a><b>2</b></props></suite>"),
            &[
                ("$.suite.case[*].failure", NONE, "fail"),
                ("$.suite.case.failure", NONE, "fail"),
                ("$.suite.case[?@['@bad'] > 0]", NONE, "fail"),
                ("$.suite[?@['@errors'] > 0]", NONE, "fail"),
                ("$.suite.case[?@['@bad'] > 2]", NONE, "pass"),
                ("$.suite.case[0]['@name']", "'a'", "pass"),
                ("$..case[*].time", "{ max = 2 }", "pass"),
                ("$.suite.case", "{ length = { min = 3 } }", "fail: length"),
                ("$.suite.props.*", "{ min = 1 }", "pass: 2 values"),
                ("$.suite.props[?@ > 1]", "2", "pass"),
            ],
        );
    }
}

#[test]
fn where_xml_has_two_readings_neither_is_enough() {
    let content = "<r xmlns:a='urn:a' xmlns:b='urn:b'><t>TODO fix</t><t/><h lang='en'>A long title</h><a:e/><b:e xmlns:a='urn:c'/></r>";
    expects(
        "a.xml",
        content,
        &[
            ("$.r.t", "{ not = { contains = 'TODO' } }", "fail"),
            ("$.r.t", "{ non_empty = true }", "fail"),
            ("$.r.h", "{ length = { max = 5 } }", "fail"),
            ("$.r.h", "{ length = { max = 50 } }", "pass"),
            ("$.r.e", NONE, "fail: 2 values"),
            ("//a:x", NONE, "fail: local-name()"),
        ],
    );
}

const FEED: &str = "<feed xmlns='urn:f' xmlns:atom='urn:a' xmlns:dc='urn:d'><link>/x</link><atom:link href='/y'/>
<item n='1'><dc:creator>Ann</dc:creator></item>
<item n='20' xml:lang='en' lang='de'><atom:link href='/z'/></item></feed>";

#[test]
fn namespaces_stay_apart() {
    expects(
        "a.xml",
        FEED,
        &[
            ("$.feed.link", "'/x'", "pass"),
            ("$.feed['atom:link']['@href']", "'/y'", "pass"),
            ("$.feed.item[*].link", NONE, "pass"),
            ("$.feed.item[0].creator", "'Ann'", "pass"),
            ("$.feed.item[0]['dc:creator']", "'Ann'", "pass"),
            ("$.feed.item[1]['@lang']", "'de'", "pass"),
            ("$.feed.item[1]['@xml:lang']", "'en'", "pass"),
        ],
    );
}

#[test]
fn xpath_selects_counts_and_names_its_mistakes() {
    expects(
        "a.xml",
        FEED,
        &[
            ("count(//item)", "2", "pass"),
            ("/feed/link", "'/x'", "pass"),
            ("//atom:link/@href", "{ one_of = ['/y', '/z'] }", "pass"),
            ("//item/@n", "{ max = 9 }", "fail: \"20\""),
            ("//item[dc:creator]", "'Bob'", "fail: a.xml:2:1"),
            ("//item[@n > 99]", NONE, "pass"),
            ("sum(//item/@n) = 21", "true", "pass"),
            ("//missing", "{ not = 'x' }", "fail: nothing"),
            ("number(/feed/link)", "{ not = 0 }", "fail: NaN"),
            ("//atmo:link", NONE, "fail: no prefix `atmo`"),
            ("//item[", NONE, "fail: no XPath"),
        ],
    );
    files(&[("a.json", b"{}", "xpath = { '/a' = 1 }", "fail: is for XML")]);
}

/// Each case is a schema, a file that meets it, and one that does not.
fn schemas(project: &Project, name: &str, cases: &[(&str, &str, &str)]) {
    let mut checks = Vec::new();
    for (index, (schema, good, bad)) in cases.iter().enumerate() {
        project.write(&format!("schemas/{index}.json"), schema);
        for (content, wanted) in [(good, "pass"), (bad, "fail")] {
            project.write(&format!("{index}/{wanted}/{name}"), content);
            checks.push((format!("path = '{index}/{wanted}/{name}', schema = 'schemas/{index}.json'"), wanted));
        }
    }
    project.cases("file-parse", &checks);
}

#[test]
fn a_schema_may_refer_to_files_and_look_around() {
    let project = Project::new();
    project
        .write("schemas/name.json", r#"{"type": "string"}"#)
        .write("schemas/sub/a b.yaml", "$ref: ../../common/n.json#/$defs/n");
    project.write("common/n.json", r#"{"$defs": {"n": {"minimum": 1}}}"#);
    project.write("schemas/far.json", r#"{"$id": "https://other.example/v1/far.json", "const": 1}"#);
    schemas(
        &project,
        "a.json",
        &[
            (r#"{"$ref": "name.json"}"#, r#""a""#, "1"),
            (r#"{"$ref": "sub/a b.yaml"}"#, "1", "0"),
            (r#"{"$id": "https://a.example/s/top.json", "$ref": "name.json"}"#, r#""a""#, "1"),
            (r#"{"$ref": "https://other.example/v1/far.json"}"#, "1", "2"),
            (r#"{"pattern": "^(?!tmp-).+(?<!~)$"}"#, r#""site""#, r#""tmp-site""#),
            (r#"{"format": "date"} // A note"#, r#""2026-01-31""#, r#""2026-02-31""#),
            (r#"{"$schema": "http://json-schema.org/draft-04/schema#", "const": 1}"#, "1", "2"),
            (
                r##"{"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#/definitions/L<T>", "minItems": 1,
              "definitions": {"L<T>": {"type": "array"}}}"##,
                "[1]",
                "[]",
            ),
        ],
    );
}

#[test]
fn a_schema_that_cannot_be_used_blocks() {
    let project = Project::new();
    project.write("a.json", "1").write("cut.json", "{").write("type.json", r#"{"type": "numbr"}"#);
    project.write("name.json", "true").write("url.json", r#"{"$ref": "https://a.example/name.json"}"#);
    let cases = [("cut", "EOF"), ("type", "numbr"), ("url", "nothing is fetched"), ("missing", "does not exist")];
    for (name, says) in cases {
        project.case(
            "file-parse",
            &format!("path = 'a.json', schema = '{name}.json'"),
            &format!("unavailable: {says}"),
        );
    }
}

#[test]
fn a_schema_reads_text_as_the_type_that_it_asks_for() {
    schemas(
        &Project::new(),
        "a.csv",
        &[
            (
                r#"{"properties": {"n": {"type": "integer", "maximum": 5}, "zip": {"type": "string"}}}"#,
                "n,zip\n1,007\n",
                "n,zip\n6,007\n",
            ),
            (r#"{"properties": {"n": {"minimum": 1}}}"#, "n\n1\n", "n\n0\n"),
            (r#"{"properties": {"n": {"not": {"const": 0}}}}"#, "n\n1\n", "n\n0\n"),
            (r#"{"if": {"properties": {"n": {"const": 0}}}, "then": {"required": ["why"]}}"#, "n\n1\n", "n\n0\n"),
            (r#"{"properties": {"n": {"enum": [1, true]}}}"#, "n\n1\ntrue\n", "n\n2\n"),
            (
                r#"{"items": {"properties": {"n": {"anyOf": [{"type": "number"}, {"type": "null"}]}}}}"#,
                "n,m\n1.5,a\n,b\n",
                "n\nx\n",
            ),
        ],
    );
    let list = r#"{"properties": {"a": {"properties": {"b": {"type": "array", "items": {"type": "number"}}}}}}"#;
    schemas(&Project::new(), "a.xml", &[(list, "<a><b>1</b></a>", "<a><b>x</b></a>")]);
}
