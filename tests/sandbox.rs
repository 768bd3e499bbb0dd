//! Misbehaving guests, and the cache.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use donegate::{Contract, Gate};

use crate::support::{
    BINARY, HAZARDS, Project, Run, comes_to, gzip_bomb, sha256,
    site::{Site, reply},
};

fn bare(slot: &str, code: &str) -> Vec<u8> {
    wat::parse_str(include_str!("guests/bare.wat").replace(&format!("(;{slot};)"), code)).unwrap()
}

/// It has room for 128 bytes of schema.
pub fn bare_with_schema(json: &str) -> Vec<u8> {
    let (blank, filled) = (format!("{:128}", "{}"), format!("{json:128}").replace('"', "\\\""));
    wat::parse_str(include_str!("guests/bare.wat").replace(&blank, &filled)).unwrap()
}

/// The contract of the five built-ins, with every misbehaving guest beside them.
struct Menagerie {
    project: Project,
    site: String,
    /// What each guest's check must come to.
    wanted: Vec<&'static str>,
    forbidden: Site,
}

impl Menagerie {
    /// `time` is the limit for the guests that only a deadline stops. The heavy ones take seconds each.
    fn new(time: &str, heavy: bool) -> Self {
        let project = Project::new();
        let (blog, _) = crate::tick::published(&project);
        let (silent, forbidden, site) = (Site::silent(), Site::new(|_| reply(200, &[], "")), blog.site.clone());
        project
            .write("blog/h.wasm", HAZARDS)
            .write("blog/ok.txt", "")
            .write("blog/private.txt", "")
            .write("outside.txt", "")
            .write("blog/open/a", "");
        project
            .link("blog/open/out", "../../outside.txt")
            .link("blog/open/in", "../private.txt")
            .link("blog/open/up", "..")
            .sh("mkfifo blog/open/fifo");

        let hang = format!("limits = {{ time = '{time}' }}");
        let at = |hazard: &str, target: &str| format!("hazard = '{hazard}', target = '{target}'");
        let plain = |hazard: &str, more: &str| format!("hazard = '{hazard}', {more}");
        let mut guests = vec![
            (plain("none", ""), "pass"),
            (plain("loop", "limits = { fuel = 1_000_000 }"), "fuel"),
            (plain("loop", &hang), "time"),
            (plain("fill-loop", &hang), "time"),
            (plain("sleep", &hang), "time"),
            (plain("stdout-flood", &hang), "time"),
            (at("fetch", &silent.url) + ", " + &hang, "time"),
            (plain("memory", "limits = { memory = '8MiB' }"), "memory"),
            (plain("recursion", ""), "crashed"),
            (plain("panic", ""), "crashed: lost its footing"),
            (plain("exit", ""), "crashed"),
            (plain("handle-flood", ""), "too-large"),
            (plain("random-flood", ""), "too-large"),
            (at("glob", &format!("open/{}a{}", "{".repeat(2000), "}".repeat(2000))), "too-large"),
            (plain("no-finding", ""), "no-evidence"),
            (plain("no-evidence", ""), "no-evidence"),
            (plain("markup", ""), "fail"),
            (plain("chance", ""), "pass"),
            (plain("ambient", ""), "pass: env 0, args 0, folders 1, socket false"),
            (at("read", "open/fifo"), "pass: not a regular file"),
            (at("glob", "open/a*"), "pass: open/a"),
            (at("wasi-fetch", &site[7..]), "pass: Some(404)"),
            (at("wasi-fetch", forbidden.authority()), "denied"),
            (at("fetch", &forbidden.url), "denied"),
            (at("fetch", &format!("{site}@{}", forbidden.authority())), "denied"),
            (at("fetch", "https://blog.invalid.other.invalid"), "denied"),
            (at("delete", "https://narrow.invalid"), "denied"),
            (at("fetch-flood", &site) + ", limits.requests = 2", "too-large"),
            (at("fetch-while-large", &site), "pass"),
            (at("sql", "VACUUM INTO \"copy.db\""), "denied"),
            (at("run", "true"), "pass: Code(0)"),
            (at("run", "true --more"), "denied"),
            (at("run-with-env", "true"), "denied"),
        ];
        let outside = project.path("outside.txt").display().to_string();
        let paths = [
            "private.txt",
            "../outside.txt",
            "open/../private.txt",
            &outside,
            "open/out",
            "open/in",
            "open/up/private.txt",
            "../../state/keys/cache.key",
        ];
        guests.extend(paths.map(|path| (at("read", path), "denied")));
        guests.extend(["*", "../*", "open/up/*"].map(|pattern| (at("glob", pattern), "denied")));
        let bomb = heavy
            .then(|| gzip_bomb(""))
            .map(|body| Site::new(move |_| reply(200, &["content-encoding: gzip"], &body)).url);
        if let Some(bomb) = &bomb {
            guests.extend(
                ["huge-result", "huge-argument", "call-flood"]
                    .map(|hazard| (plain(hazard, "limits = { time = '5m' }"), "too-large")),
            );
            guests.extend([(plain("many-findings", ""), "fail: 19999"), (at("fetch", bomb), "too-large")]);
        }

        let origins = [site.as_str(), &silent.url, "https://blog.invalid", bomb.as_ref().unwrap_or(&site)];
        let origins = format!("{origins:?}").replace(']', ", { origin = 'https://narrow.invalid', methods = 'GET' }]");
        let allow = format!(
            "allow = {{ read = ['ok.txt', 'open/**', '../../state/**'], http = {origins}, sql = 'site.db', run = [['true']] }}"
        );
        let mut checks: Vec<_> =
            guests.into_iter().map(|(keys, wanted)| (format!("probe = './h.wasm', {allow}, {keys}"), wanted)).collect();
        let memories = "(memory 300) ".repeat(5);
        for (index, (slot, code, limits, wanted)) in [
            ("MODULE", "(func $start (loop br 0)) (start $start)", "fuel = 1_000_000", "fuel"),
            ("DESCRIBE", "(loop br 0)", "fuel = 1_000_000", "fuel"),
            ("MODULE", &memories, "memory = '64MiB'", "memory"),
            ("MODULE", &"(memory 0) ".repeat(20), "", "memory"),
            ("MODULE", "(table 100000000 funcref)", "memory = '64MiB'", "memory"),
            ("CHECK", "(return (i32.const -4))", "", "crashed"),
        ]
        .into_iter()
        .enumerate()
        {
            project.write(&format!("blog/{index}.wasm"), bare(slot, code));
            checks.push((format!("probe = './{index}.wasm', limits = {{ {limits} }}"), wanted));
        }
        let lines: String =
            checks.iter().enumerate().map(|(index, (keys, _))| format!("guest-{index} = {{ {keys} }}\n")).collect();
        project.write("blog/done.toml", format!("{}\n[check]\n{lines}", project.read("blog/done.toml")));
        Self { project, site, wanted: checks.into_iter().map(|(_, wanted)| wanted).collect(), forbidden }
    }
}

#[test]
fn every_misbehaving_guest_is_stopped_and_the_built_ins_beside_them_are_right() {
    let Menagerie { project, site, wanted, forbidden } = Menagerie::new("1s", true);
    let contract = project.read("blog/done.toml");
    let tick = project.run(&format!("check blog --var slug=hello --var site={site} --format json")).exits(1).json();
    let checks = tick["checks"].as_array().unwrap();
    let wrong: Vec<String> = checks
        .iter()
        .zip(["pass"; 5].into_iter().chain(wanted))
        .filter(|(check, wanted)| !comes_to(check, wanted))
        .map(|(check, wanted)| {
            format!("{}: wanted {wanted}, got {} {}", check["name"], check["status"], check["message"])
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(forbidden.seen().is_empty());
    assert!(project.run("show --receipt").stdout.len() < 1_000_000);

    let hazards = &project.run("probe inspect blog/h.wasm --format json").json()["options"]["$defs"]["Hazard"]["enum"];
    for hazard in hazards.as_array().unwrap() {
        assert!(contract.contains(&format!("hazard = '{}'", hazard.as_str().unwrap())), "{hazard} has no test");
    }
}

/// The server holds each request for a while, and counts how many it has at once.
#[test]
fn sixteen_probes_share_twice_the_limit_of_one_and_wait_with_their_clocks_stopped() {
    let counts = Arc::new([0, 0].map(AtomicUsize::new));
    let shared = counts.clone();
    let site = Site::new(move |_| {
        let [now, most] = &*shared;
        most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(std::time::Duration::from_secs(2));
        now.fetch_sub(1, SeqCst);
        reply(200, &[], "")
    });
    let project = Project::new();
    project.write("h.wasm", HAZARDS).write("ok.txt", "");
    // Each holds 40 MiB as it asks, and the last one's turn comes after its time.
    let keys = format!(
        "hazard = 'fetch-while-large', target = '{0}', allow = {{ read = 'ok.txt', http = '{0}' }}, \
         limits = {{ memory = '48MiB', time = '13s' }}",
        site.url
    );
    project.cases("./h.wasm", &[(&keys, "pass"); 16]);
    assert!(counts[1].load(SeqCst) <= 2);
}

/// It measures its own process, so it runs again as the only test in one.
#[test]
#[ignore = "long, and needs Linux"]
fn a_thousand_such_ticks_leak_no_memory_threads_or_descriptors() {
    if std::env::var_os("DONEGATE_TEST_ALONE").is_none() {
        let name = std::thread::current().name().unwrap().to_owned();
        let alone = Run::of(
            std::process::Command::new(std::env::current_exe().unwrap())
                .args(["--exact", &name, "--ignored", "--nocapture"])
                .env("DONEGATE_TEST_ALONE", "1"),
        );
        return println!("{}", alone.exits(0).says("1 passed").stdout);
    }
    let Menagerie { project, site, .. } = Menagerie::new("20ms", false);
    let (gate, contract) =
        (Gate::builder().home(&project.home).open().unwrap(), Contract::load(project.path("blog")).unwrap());
    let run = |ticks| {
        for _ in 0..ticks {
            let tick = gate.tick(&contract).var("slug", "hello").var("site", &site).run_blocking().unwrap();
            assert!(
                tick.checks()[..5].iter().all(|check| check.status() == donegate::Status::Pass),
                "{}",
                tick.feedback()
            );
        }
        std::thread::sleep(std::time::Duration::from_millis(500));
        let count = |folder| fs::read_dir(folder).unwrap().count();
        let pages: usize = fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse().unwrap();
        (count("/proc/self/task"), count("/proc/self/fd"), crate::support::heap::in_use() >> 10, pages / 256)
    };
    let (before, after) = (run(200), run(800));
    println!("threads, descriptors, heap KiB and resident MiB: {before:?} after 200 ticks, {after:?} after 1,000");
    assert!(after.0 <= before.0 && after.1 <= before.1);
    assert!(after.2 <= before.2 + 512);
    // Resident memory wanders by tens of MiB with the allocator. One leaked instance a tick would be far more.
    assert!(after.3 <= before.3 + 128);
}

#[test]
fn a_link_that_is_swapped_in_never_leads_out() {
    let project = Project::new();
    project
        .write("h.wasm", HAZARDS)
        .write("ok.txt", "")
        .write("open/a", "inside")
        .write("../elsewhere/a", "LEAKED")
        .link("other", "../elsewhere");
    let checks: String = (0..300).map(|index| format!("{index} = {{ probe = './h.wasm', hazard = 'read', target = 'open/a', allow = {{ read = ['ok.txt', 'open/*'] }} }}\n")).collect();
    let check = std::thread::scope(|scope| {
        let check = scope.spawn(|| project.contract(format!("[check]\n{checks}")).run("check --format json"));
        while !check.is_finished() {
            for (from, to) in [("open", "spare"), ("other", "open"), ("open", "other"), ("spare", "open")] {
                fs::rename(project.path(from), project.path(to)).unwrap();
            }
        }
        check.join().unwrap()
    });
    assert!(check.stdout.contains("inside") && !check.stdout.contains("LEAKED"));
}

#[test]
fn a_built_in_follows_a_link_only_within_the_folder_and_never_into_the_state() {
    let mut project = Project::done();
    project
        .write("../outside.json", "{}")
        .link("near.json", "a.json")
        .link("absolute.json", project.path("a.json"))
        .link("far.json", "../outside.json");
    project.home = project.path("state");
    crate::support::warm_home(&project.home);
    project.cases(
        "file-parse",
        &[
            ("path = ['near.json', 'absolute.json']", "pass"),
            ("path = 'far.json'", "denied: is a link"),
            ("path = 'far.json', allow = { read = '../outside.json' }", "pass"),
            ("path = 'state/keys/default.pem', contains = 'KEY'", "denied: state folder"),
            ("path = '**/*.pem', contains = 'KEY'", "fail: no file matches"),
        ],
    );
    project.case("db-length", "database = 'state/ledger.db', query = 'SELECT 1'", "denied: state folder");
}

#[test]
fn what_is_no_probe_is_named_with_its_fix() {
    let project = Project::new();
    let wat = |text: &str| wat::parse_str(text).unwrap();
    for (bytes, says) in [
        (b"version https://git-lfs".to_vec(), "not a WebAssembly component, but starts with \"version"),
        (wat("(module)"), "a core WebAssembly module"),
        (wat("(component)"), "not of the world donegate:probe/probe@1.1.0"),
        (HAZARDS[..1000].to_vec(), "does not compile"),
        (
            bare("IMPORTS", "(import \"donegate:probe/files@2.0.0\" (instance (export \"read\" (func))))"),
            "upgrade donegate",
        ),
        (bare_with_schema("no schema"), "no usable JSON Schema"),
        (bare_with_schema(r##"{"allOf": [{"$ref": "#"}, {"$ref": "#"}]}"##), "loop or multiply"),
        (bare_with_schema(r#"{"$ref": "file:///etc/hostname"}"#), "into the schema itself"),
    ] {
        project
            .write("p.wasm", bytes)
            .contract("[check.a]\nprobe = './p.wasm'")
            .run("check")
            .exits(2)
            .says("done.toml:2")
            .says(says);
    }
}

#[test]
fn a_wrong_pin_is_refused_before_compiling_and_a_slow_compile_is_blocked() {
    let project = Project::cold();
    project.write("h.wasm", HAZARDS).write("ok.txt", "");
    let pinned = |pin: String| {
        project
            .contract(format!(
                "[check.a]\nprobe = './h.wasm'\nsha256 = '{pin}'\nhazard = 'none'\nallow = {{ read = 'ok.txt' }}"
            ))
            .run("check")
    };
    assert!(!pinned(sha256("other")).exits(2).says(&sha256(HAZARDS)).stderr.contains("compiling"));
    project.case("./h.wasm", "hazard = 'none', limits = { compile = '1ms' }", "time: did not compile");
    pinned(sha256(HAZARDS)).exits(0).says("compiling");
}

#[test]
fn a_changed_cache_file_is_never_executed() {
    let (project, other) = (Project::cold(), Project::cold());
    let entry = |project: &Project, bytes: &[u8]| {
        let mut entries = fs::read_dir(project.home.join("cache")).unwrap().map(|entry| entry.unwrap().path());
        entries.find(|path| path.to_str().unwrap().contains(&sha256(bytes))).unwrap()
    };
    let (quiet, trapping) = (bare("CHECK", ""), bare("CHECK", "unreachable"));
    for project in [&project, &other] {
        project
            .write("quiet.wasm", &quiet)
            .write("trapping.wasm", &trapping)
            .contract("[check]\na = { probe = './quiet.wasm' }\nb = { probe = './trapping.wasm' }");
        project.run("check").says("compiling");
        assert_eq!(project.run("check").stderr, "");
    }
    // An entry that has been at rest is known by its stamp from then on.
    crate::stamps::settle();
    assert_eq!(project.run("check").stderr, "");
    let own = fs::read(entry(&project, &quiet)).unwrap();
    let mut flipped = own.clone();
    flipped[own.len() / 2] ^= 1;
    for planted in [
        flipped,
        own[..100].to_vec(),
        Vec::new(),
        fs::read(entry(&project, &trapping)).unwrap(),
        fs::read(entry(&other, &quiet)).unwrap(),
    ] {
        let path = entry(&project, &quiet);
        let modified = path.metadata().unwrap().modified().unwrap();
        fs::write(&path, planted).unwrap();
        fs::File::open(&path).unwrap().set_modified(modified).unwrap();
        let tick = project.run("check --format json").says("not authentic").says("compiling ./quiet.wasm").json();
        assert_eq!(tick["checks"][0]["reason"], "no-evidence");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_five_probes_work_in_4_gib_of_address_space() {
    let project = Project::new();
    let (_blog, arguments) = crate::tick::published(&project);
    assert!(project.sh(&format!("ulimit -v 4194304; '{BINARY}' check {arguments}")).contains("5 of 5"));
}
