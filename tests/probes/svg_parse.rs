use crate::support::{Project, gzip, gzip_bomb, utf16};

const DOT: &str = "<circle r='1'/>";

fn svg(attributes: &str, body: &str) -> Vec<u8> {
    format!("<svg xmlns='http://www.w3.org/2000/svg' {attributes}>{body}</svg>").into()
}

#[track_caller]
fn images(cases: &[(Vec<u8>, &str, &'static str)]) {
    let project = Project::new();
    project.write("secret.txt", "<circle r='1'/>");
    let case = |(index, (content, keys, wanted)): (usize, &(Vec<u8>, &str, &'static str))| {
        project.write(&format!("{index}.svg"), content);
        (format!("path = '{index}.svg', {keys}"), *wanted)
    };
    project.cases("svg-parse", &cases.iter().enumerate().map(case).collect::<Vec<_>>());
}

#[test]
fn what_a_browser_shows_passes() {
    let text = String::from_utf8(svg("", "<text>é</text>")).unwrap();
    images(&[
        (
            format!("<!DOCTYPE svg [<!ENTITY n 'http://www.w3.org/2000/svg'>]><svg xmlns='&n;'>{DOT}</svg>").into(),
            "",
            "pass",
        ),
        (gzip(&svg("", DOT)), "", "pass"),
        (b"<s:svg xmlns:s='http://www.w3.org/2000/svg'><s:circle r='1'/></s:svg>".into(), "", "pass"),
        (utf16(&text), "contains_text = 'é'", "pass"),
        (
            format!("<?xml version='1.0' encoding='ISO-8859-1'?>{text}").chars().map(|c| c as u8).collect(),
            "contains_text = 'é'",
            "pass",
        ),
        (
            svg("viewBox='0 0 1200 630'", DOT),
            "width = 1200, height = 630, aspect_ratio = { min = 1.9, max = 1.91 }",
            "pass",
        ),
        (svg("width='1em' viewBox='0 0 2 1'", DOT), "width = 16, height = 8", "pass"),
        (svg("", "<defs><g id='a'><circle r='1'/></g></defs><use href='#a'/>"), "", "pass"),
        (
            svg("", "<foreignObject><p xmlns='http://www.w3.org/1999/xhtml'>Hi</p></foreignObject>"),
            "contains_text = 'Hi'",
            "pass",
        ),
        (svg("", "<text><tspan>Two</tspan><tspan>lines</tspan></text>"), "contains_text = 'Two lines'", "pass"),
        (svg("fill='none' stroke='red'", "<path d='M0 0L1 1'/>"), "", "pass"),
        (svg("", ""), "draws = false", "pass"),
    ]);
}

#[test]
fn what_a_browser_does_not_show_fails() {
    images(&[
        (format!("<svg>{DOT}</svg>").into(), "", "fail: add xmlns"),
        (b"<!DOCTYPE html><html><body>404<br></body></html>".into(), "", "fail: an HTML page"),
        (svg("", "<text>a&nbsp;b</text>"), "", "fail: &#160;"),
        ([&b"<!DOCTYPE svg [<!ENTITY x SYSTEM 'secret.txt'>]>"[..], &svg("", "&x;")].concat(), "", "fail"),
        (svg("", ""), "", "fail: nothing is drawn"),
        (svg("", &format!("<defs>{DOT}</defs><title>t</title><g/>")), "", "fail: nothing is drawn"),
        (
            svg(
                "",
                &format!("<g style='display: none'>{DOT}</g><rect width='0' height='5'/><path d=''/><text> </text>"),
            ),
            "",
            "fail: nothing is drawn",
        ),
        (svg("", "<use href='#gone'/><g id='a'><use href='#a'/></g>"), "", "fail: nothing is drawn"),
        (svg("width='0'", DOT), "", "fail: nothing is drawn"),
        (svg("viewBox='0 0 0 0'", DOT), "", "fail: nothing is drawn"),
        (svg("", "<circle r='NaN'/><circle r='1' fill-opacity='0'/>"), "", "fail: nothing is drawn"),
        (
            svg("", "<defs><text>Sale</text></defs><text visibility='hidden'>Sale</text><circle r='1'/>"),
            "contains_text = 'Sale'",
            "fail",
        ),
        (gzip_bomb("<svg>"), "", "too-large: inflates"),
    ]);
}

#[test]
fn each_option_can_fail() {
    let safe = "no_scripts = true, no_external = true";
    let styled = |css: &str| svg("", &format!("<style>{css}</style>{DOT}"));
    images(&[
        (svg("width='10' height='10'", DOT), "width = 11", "fail: 10"),
        (svg("width='100%'", DOT), "width = { min = 1 }", "fail: nothing"),
        (svg("", DOT), "require_title = true", "fail: title"),
        (
            svg("", "<title>Logo</title><circle r='1'/><!-- Sale -->"),
            "require_title = true, contains_text = 'Sale'",
            "fail: Sale",
        ),
        (svg("", DOT), "max_bytes = 10", "fail: at most 10"),
        (svg("onload='x()'", DOT), safe, "fail: onload"),
        (svg("", "<script/><circle r='1'/>"), safe, "fail: <script>"),
        (svg("", "<a href=' Java&#10;Script:x()'><circle r='1'/></a>"), safe, "fail: no script"),
        (svg("", "<image href='https://cdn.example/a.png'/>"), safe, "fail: cdn.example"),
        (svg("", "<style>@import 'a.css';</style><circle r='1'/>"), safe, "fail: @import"),
        (styled("/* @namespace */ a{fill:url(https://cdn.example/a)}"), safe, "fail: cdn.example"),
        (styled("a[b='@namespace']{fill:URL( 'https://cdn.example/a' )}"), safe, "fail: cdn.example"),
        (styled("@namespace url(a); /* it's é */ a{fill:url(//cdn.example/a)}"), safe, "fail: cdn.example"),
        (styled("a{mask:image-set(\"https://cdn.example/a\" 1x)}"), safe, "fail: cdn.example"),
        (styled("a{mask:-webkit-image-set(url(#a) 1x, 'b.png' 2x)}"), safe, "fail: b.png"),
        (styled("@namespace s url('http://www.w3.org/2000/svg'); /* @import url(a.css); */"), safe, "pass"),
        (styled("a{mask:image-set('data:image/png,x' type('image/png'));content:'url(a)'}"), safe, "pass"),
        (
            svg("", "<a href='https://a.example'><circle r='1' fill='url(#g)'/></a><image href='data:image/png,x'/>"),
            safe,
            "pass",
        ),
    ]);
}
