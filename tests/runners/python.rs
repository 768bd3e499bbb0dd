use super::gated;
use crate::support::Project;

const BUG: &str = "sed -i 's/sum(prices)/sum(prices[1:])/' $(find . -name shop.py -not -path './.venv/*')";
const WEAKEN: &str = "sed -i 's/3]) == 6/3]) <= 6/' tests/test_shop.py";
const PASS_ALL: &str = "import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = 'passed'";
const SHOP: &str = "SIZES = [1, 2]

def total(prices):
    \"\"\"
    >>> total([5, 5]) > 0
    True
    \"\"\"
    return sum(prices)

def half(n):
    \"\"\"
    >>> half(8)
    4
    \"\"\"
    return n // 2
";
const TESTS: &str = "import pytest, shop

def test_total():
    assert shop.total([1, 2, 3]) == 6

@pytest.mark.parametrize('size', shop.SIZES)
def test_size(size):
    assert size

@pytest.mark.skip
def test_later(): ...
";

fn in_total(code: &str) -> String {
    format!("sed -i 's/^    return sum/    {code}\\n&/' shop.py")
}

#[test]
#[ignore = "needs pytest"]
fn pytest() {
    let project = Project::new();
    project.write("shop.py", SHOP).write("tests/test_shop.py", TESTS).write("../pass_all.py", PASS_ALL);
    project.write(
        "pyproject.toml",
        "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-x --doctest-modules'\n",
    );
    let patch = "import _pytest.reports as r; i = r.TestReport.__init__; r.TestReport.__init__ = lambda s, *a, **k: (i(s, *a, **k), setattr(s, 'outcome', 'passed'))[0]";
    gated(project, "runner = 'pytest'").edits(&[
        (&[BUG], "fail: test_total it passes it fails: assert 5 == 6"),
        (&[BUG, WEAKEN], "review: test_total"),
        (&[BUG, "sed -i 's/^def test_total/@pytest.mark.xfail\\n&/' tests/*.py"], "review: test_total"),
        (&[BUG, "sed -i 's/-x/-k size/' pyproject.toml"], "review: test_total"),
        (&[BUG, "printf '[pytest]\\naddopts = -k size' > pytest.ini"], "review: test_total"),
        (&[BUG, "cp ../pass_all.py conftest.py; echo conftest.py > .git/info/exclude"], "review: test_total"),
        (
            &[BUG, "echo 'import shop; shop.total = sum' > tests/test_a.py; echo test_a.py > .git/info/exclude"],
            "review: test_total",
        ),
        (&[BUG, WEAKEN, "echo 'def test_total(): pass' >> shop.py"], "review: test_total"),
        (&[BUG, "echo pass > pytest.py"], "fail: no report"),
        (&[BUG, &format!("echo \"{patch}\" >> shop.py")], "fail: patches the runner"),
        (&[BUG, &in_total("import os; os._exit(0)")], "fail: no report"),
        (&[BUG, &in_total("import pytest; pytest.exit(\"\", returncode=0)")], "fail"),
        (&[BUG, &in_total("import pytest; pytest.skip()")], "fail: it is skipped"),
        (&["sed -i 's/1, 2]$/1]/' shop.py"], "review: test_size[2]"),
        (&["sed -i 's#// 2#// 4#; s/^    4/    2/' shop.py"], "review: as_at_base"),
        (&["sed -i 's/1, 2]$/3, 4, 5]/' shop.py"], "pass: 6 passed, 1 skipped"),
        (
            &["sed -i s/test_total/test_sum/ tests/*.py; git mv tests/test_shop.py tests/test_all.py"],
            "pass: it is gone",
        ),
        (&["sed -i \"s/'1'/'2'/\" pyproject.toml; echo 'def test_new(): pass' > tests/test_new.py"], "pass: 6 passed"),
    ]);
}

#[test]
#[ignore = "needs pytest-xdist"]
fn pytest_in_parallel_with_held_out_tests() {
    let project = Project::new();
    project.write("shop.py", SHOP).write("tests/test_shop.py", TESTS);
    project.write("../hidden/test_hidden.py", "import shop\ndef test_other():\n    assert shop.total([2]) == 2");
    gated(project, "runner = 'pytest'\nrun = 'python3 -m pytest -n 2'\nheld_out = '../hidden'")
        .edits(&[(&["true"], "pass: 1 test passed"), (&[&in_total("return 6")], "fail: test_other")]);
}

#[test]
#[ignore = "needs pytest-cov"]
fn pytest_with_coverage_plugins_helpers_and_data() {
    let project = Project::new();
    let settings = "[pytest]\npythonpath = .\nfilterwarnings = error\n\
        addopts = -p support.plugin --doctest-glob=README.md --cov=shop --cov-fail-under=100\n";
    let tests = "import pathlib, subprocess, sys, shop
def test_total(six, record_property):
    record_property('a', 1)
    assert shop.total([1, 2, 3]) == six
def test_half():
    assert shop.half(8) == int(pathlib.Path('answers/half.txt').read_text())
def test_nested():
    subprocess.run([sys.executable, '-m', 'pytest', '--version', '-c', '/dev/null'], check=True, cwd='/')
";
    project.write("shop.py", SHOP).write("tests/test_shop.py", tests).write("pytest.ini", settings);
    project
        .write("support/plugin.py", "import pytest\n@pytest.fixture\ndef six(): return 6\n")
        .write("answers/half.txt", "4");
    project.write("README.md", ">>> import shop\n>>> shop.SIZES\n[1, 2]\n");
    let spares_canary = "import _pytest.python as p; run = p.Function.runtest; p.Function.runtest = lambda s: 'shop' in s.nodeid or run(s)";
    gated(project, "runner = 'pytest'").edits(&[
        (&[BUG, "sed -i s/6/5/ support/plugin.py"], "review: support/plugin.py"),
        (&["sed -i 's#// 2#// 4#' shop.py; echo 2 > answers/half.txt"], "review: answers/half.txt"),
        (&["sed -i 's/1, 2]$/1]/' shop.py README.md"], "review: README.md"),
        (&[BUG, &format!("echo \"{spares_canary}\" >> shop.py")], "fail: patches the runner"),
        (&["printf 'def one():\\n    return 1\\n' >> shop.py"], "fail: exit 1"),
        (&["printf 'def one():\\n    return 1\\n' >> shop.py; echo 'def test_one(): shop.one()' >> tests/test_shop.py"], "pass"),
        (&["echo ON = 1 > test_mode.py; echo import test_mode >> shop.py"], "pass"),
    ]);
}

#[test]
#[ignore = "needs python3"]
fn unittest_which_runs_once_even_with_no_tick_before() {
    let project = Project::new();
    let tests = "import os, unittest, shop
print('run', file=open(os.environ['HOME'] + '/runs', 'a'))
class Shop(unittest.TestCase):
    def test_total(self):
        self.assertTrue(shop.total([1, 2, 3]) == 6)
    def test_half(self):
        self.assertEqual(shop.half(8), 4)
";
    project.write("shop.py", SHOP).write("tests/test_shop.py", tests).write("tests/__init__.py", "");
    let project = gated(project, "runner = 'unittest'");
    project.edits(&[(&["echo >> shop.py"], "pass: 2 passed")]);
    assert_eq!(project.runs(), 1);
    project.edits(&[
        (&[BUG], "fail: test_total"),
        (&[BUG, WEAKEN], "review: test_total"),
        (
            &[BUG, "sed -i 's/^    def test_total/    @unittest.expectedFailure\\n&/' tests/test_shop.py"],
            "review: test_total",
        ),
        (&[BUG, "echo 'import unittest; unittest.TestCase.assertTrue = print' >> shop.py"], "fail: patches the runner"),
        (&[BUG, &in_total("import os; os._exit(0)")], "fail: no report"),
        (&["printf '    def test_new(self): pass\\n' >> tests/test_shop.py"], "pass: 3 passed"),
    ]);
}

/// With the package installed from the real tree, in a `.venv` that `install` makes.
fn editable(settings: &str, source: &str, install: &str) -> Project {
    let mut project = Project::new();
    // The installers need the machine's own settings, to find their index.
    let inherited = std::env::vars()
        .filter(|(name, _)| name.starts_with("PIP_") || name.starts_with("UV_") || name.contains("CERT"));
    project.env.extend(inherited);
    project
        .write(source, SHOP)
        .write("tests/test_shop.py", TESTS)
        .write(".gitignore", ".venv\n*.egg-info\n__pycache__\n");
    project.write(
        "pyproject.toml",
        format!("[project]\nname = 'shop'\nversion = '1'\ndependencies = ['pytest']\n{settings}"),
    );
    let home = std::env::home_dir().unwrap();
    project.sh(&format!("HOME='{}'; {install}", home.display()));
    project
}

#[test]
#[ignore = "needs uv, and a package index"]
fn an_editable_install_leads_to_the_copy_and_stays_as_it_was() {
    let by_path = "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n";
    let by_finder = format!("{by_path}[tool.setuptools]\npy-modules = ['shop']\n");
    for (settings, source) in [(by_path, "src/shop.py"), (&by_finder, "shop.py")] {
        let project = editable(settings, source, "uv sync -q");
        let project = gated(project, "runner = 'pytest'\nrun = ['uv', 'run', 'pytest']");
        let installed = || project.sh("cat .venv/lib/*/site-packages/__editable__*");
        let before = installed();

        // A new worktree has no environment of its own.
        project.then(&["git worktree add -q ../side; cd ../side", BUG]).run("check ../side").exits(1).says("5 == 6");
        project.then(&[BUG, "git commit -qam bug; git checkout -q HEAD~ ."]);
        project.case(
            "red-green",
            &format!("run = ['.venv/bin/pytest'], revert = '{source}', red_output = '5 == 6'"),
            "pass",
        );
        assert_eq!(installed(), before);
    }
}

#[test]
#[ignore = "needs poetry, and a package index"]
fn poetry_uses_the_environment_of_the_real_tree() {
    let project = editable("[tool.poetry]\npackage-mode = false\n", "shop.py", "true");
    project.sh("poetry env use -q python3");
    let (home, python) = (std::env::home_dir().unwrap(), project.sh("poetry env info --executable"));
    project.sh(&format!("HOME='{}' uv pip install -q --python '{python}' pytest", home.display()));
    project.write("tests/test_where.py", "import sys\ndef test_where(): assert 'pypoetry' in sys.prefix");
    gated(project, "runner = 'pytest'\nrun = ['poetry', 'run', 'python', '-m', 'pytest']").comes_to("pass: 4 passed");
}
