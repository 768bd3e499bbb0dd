//! The SDK's JSONPath against the library's. It is here since `probe new` copies the SDK whole.

use donegate_probe::{Expect, Typing, options::JsonPath};
use serde_json::json;

#[test]
fn it_selects_what_the_library_does_unless_it_has_a_doubt() {
    let document = json!({ "a": [0, 1, 2.5, "b", null, [3, 4], { "a": 1, "b": "ab" }], "b": { "a": true, "é'": "x" } });
    let seeds = [
        "$.a[?@.a == 1 && !(@.b != 'ab') || @ == null].b",
        "$..[0, -1, 'a', 1:5:2, ::-1, 5:0:-2, *]",
        r#"$.b["é'", 'é\'', '\u0061'].*"#,
        "$..[?match(@.b, 'a.') || search(@, \"b\") || length(@) >= 2]",
        "$.a[?count(@.*) > 1 && value(@..a) <= $.a[1] || @[?@ < 4]]",
    ];
    let tokens =
        ["$", "@", ".", "..", "[", "]", "?", "*", "'a'", "a", "b", "1", "-", ":", ",", "<", "==", "!", " ", "e0"];
    let mut compared = 0;
    for text in fuzz::texts(&seeds, &tokens, 30_000) {
        let ours = JsonPath::from(text.as_str());
        if ours.select(&document).is_err() {
            assert!(text.contains("\\u") || serde_json_path::JsonPath::parse(&text).is_err(), "{text}");
            continue;
        }
        let expect: Expect = serde_json::from_value(json!({ &text: 1 })).unwrap();
        assert_eq!(expect.check_as(&document, &Typing::Xml([].into())).unwrap().len(), 1);
        if let Ok(values) = ours.select_surely(&document) {
            assert_eq!(values, serde_json_path::JsonPath::parse(&text).unwrap().query(&document).all(), "{text}");
            compared += 1;
        }
    }
    assert!(compared > 2000, "{compared}");
}

#[test]
fn deep_nesting_is_refused_at_once() {
    for (open, close) in [("[?@", "]"), ("[?(@", ")]"), ("[?count(@", ")==1]")] {
        let text = format!("${}{}", open.repeat(50_000), close.repeat(50_000));
        let error = JsonPath::from(text.as_str()).select(&json!(1)).unwrap_err();
        assert!(error.message().ends_with("more than 10 deep"));
    }
}
