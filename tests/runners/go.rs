use super::gated;
use crate::support::Project;

const BUG: &str = "sed -i 's/a + b/a + b - 1/' shop.go";
const TESTS: &str = "package shop

import \"testing\"

func TestOne(t *testing.T) { t.Run(\"inner\", func(*testing.T) {}) }

func TestTotal(t *testing.T) {
	if Total(2, 4) != 6 {
		t.Error(\"wrong total\")
	}
}
";

fn shop() -> Project {
    let project =
        Project::new().with_env("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go")).with_env("CGO_ENABLED", "0");
    project.write("go.mod", "module shop\n\ngo 1.22\n").write("shop_test.go", TESTS);
    project.write("shop.go", "package shop\n\nfunc Total(a, b int) int { return a + b }\n");
    project
}

#[test]
#[ignore = "needs go"]
fn go() {
    let exits = "printf 'package shop\\nimport (\"syscall\"; \"testing\")\\nfunc TestMain(*testing.M) { syscall.Exit(0) }' > main_test.go";
    gated(shop(), "runner = 'go'").edits(&[
        (&[BUG], "fail: wrong total"),
        (&[BUG, "sed -i 's/!= 6/!= 5/' shop_test.go"], "review: TestTotal"),
        (&[BUG, "sed -i 's/if Total/t.Skip(); &/' shop_test.go"], "review: TestTotal"),
        (&[BUG, exits], "fail: none ran"),
        (&[BUG, "sed -i 's/^func/import \"syscall\"\\n&/; s/return/syscall.Exit(0); &/' shop.go"], "fail: ended early"),
        (&["echo broken >> shop.go"], "fail: did not build"),
        (&["sed -i s/TestTotal/TestSum/ shop_test.go"], "pass: it is gone"),
    ]);
}

#[test]
#[ignore = "needs go"]
fn red_green_sees_a_skip_that_plain_go_test_does_not_print() {
    let project = shop();
    project.write("shop_test.go", TESTS.replace("if Total", "if Total(0, 0) == 9 {\nt.Skip()\n}\nif Total"));
    project.then(&[BUG]).committed();
    let cases = |wanted| {
        let keys = |run| format!(r"run = {run}, revert = 'shop.go', red_output = 'FAIL: TestTotal.*\n.*wrong total'");
        project
            .cases("red-green", &["['go', 'test', './...']", "'cd . && A=1 go test'"].map(|run| (keys(run), wanted)));
    };
    project.sh("sed -i 's/a + b - 1/9/' shop.go");
    cases("fail: TestTotal did not run");
    project.sh("sed -i 's/9/a + b/' shop.go");
    cases("pass");
}
