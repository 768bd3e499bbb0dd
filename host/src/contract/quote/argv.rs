//! A variable in an argv list. It stays within its argument, so the question is
//! only whether that argument is data.

use super::{Quoted, Slot};

/// Programs that take code as their first argument, or after a flag such as `-c`.
const INTERPRETERS: [&str; 20] = [
    "awk", "gawk", "sed", "jq", "sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "python",
    "pypy", "node", "deno", "bun", "perl", "ruby", "php", "pwsh",
];
/// Programs in which any argument may be read as code.
const EVALUATORS: [&str; 5] = ["ssh", "su", "eval", "watch", "sqlite"];
/// An interpreter with its command that takes code.
const CODE_COMMANDS: [(&str, &str); 2] = [("deno", "eval"), ("bun", "exec")];
/// Programs that run the program after them, each with its flags that take a value.
const WRAPPERS: [(&str, &str); 8] = [
    ("env", "-a -C -P -u --argv0 --chdir --unset"),
    ("exec", "-a"),
    ("nice", "-n --adjustment"),
    ("nohup", ""),
    (
        "sudo",
        "-C -D -g -h -p -R -r -T -t -U -u --chdir --chroot --close-from --command-timeout \
         --group --host --other-user --prompt --role --type --user",
    ),
    ("time", "-f -o --format --output"),
    ("timeout", "-k -s --kill-after --signal"),
    (
        "xargs",
        "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-chars --max-procs",
    ),
];

/// An interpreter's flags, by what comes after them.
#[derive(Default)]
struct Flags {
    /// Plain data.
    data: &'static str,
    /// A name, and then its data.
    named_data: &'static str,
    /// The script, or a part of it.
    script: &'static str,
    /// Code to load, or a setting that may lead to some.
    setup: &'static str,
    /// Tests to run, as after any other runner's name.
    tests: &'static str,
}

impl Flags {
    fn of(interpreter: &str) -> Self {
        let none = Self::default();
        match interpreter {
            "awk" | "gawk" => Self {
                data: "-F -v --assign --field-separator",
                script: "-e -f --file --source",
                setup: "-i -l -W --include --load",
                ..none
            },
            "sed" => Self {
                data: "--line-length",
                script: "-e -f --expression --file",
                ..none
            },
            "jq" => Self {
                data: "--indent",
                named_data: "--arg --argjson --rawfile --slurpfile",
                setup: "-L --library-path",
                ..none
            },
            "node" | "bun" => Self {
                data: "--test-concurrency --test-name-pattern --test-skip-pattern --test-timeout --title",
                script: "-e -p --eval --print",
                setup: "-C -r --conditions --cwd --disable-warning --env-file --env-file-if-exists \
                        --experimental-config-file --experimental-loader --import --input-type \
                        --loader --preload --require --test-global-setup --test-reporter \
                        --test-reporter-destination",
                tests: "--test",
                ..none
            },
            "perl" => Self {
                script: "-e -E",
                ..none
            },
            "ruby" => Self {
                script: "-e",
                setup: "-C -E --disable --enable --encoding",
                ..none
            },
            "php" => Self {
                setup: "-c -d -z --define --php-ini",
                ..none
            },
            "python" | "pypy" => Self {
                setup: "--check-hash-based-pycs",
                ..none
            },
            "bash" => Self {
                setup: "--init-file --rcfile",
                ..none
            },
            "fish" => Self {
                setup: "-C --init-command",
                ..none
            },
            "pwsh" => Self {
                setup: "-ExecutionPolicy -InputFormat -OutputFormat -WorkingDirectory",
                ..none
            },
            _ => none,
        }
    }

    /// How many words after a flag are data.
    fn data_count(&self, flag: &str) -> usize {
        if is_listed(flag, self.named_data) {
            2
        } else {
            usize::from(is_listed(flag, self.data))
        }
    }
}

/// `earlier` are the arguments before this one.
pub(super) fn quote(value: &str, slot: &Slot<'_>, earlier: &[String]) -> Quoted {
    // What the argument is depends on the text before the value, and never on the value.
    let words = [earlier, &[format!("{}value", slot.before)]].concat();
    let program_at = program_index(&words);
    if program_at == Some(earlier.len()) || earlier.iter().all(|word| precedes_program(word)) {
        return Err("would choose the program; write the program in the contract itself");
    }
    let is_evaluated = program_at.is_some_and(|index| EVALUATORS.contains(&program(&words[index])));
    if is_evaluated || awaits_script(earlier) || joins_code_flag(slot.before, earlier) {
        return Err("would become code here; pass it in `env`, or as an argument after the script");
    }
    let options_ended = earlier.iter().any(|argument| argument == "--");
    if slot.before.is_empty() && value.starts_with('-') && !options_ended {
        return Err("starts with `-`, and would become an option; \
                    put \"--\" before it, or pass it in `env`");
    }
    Ok(value.into())
}

/// A wrapper, or one of its settings.
fn precedes_program(word: &str) -> bool {
    WRAPPERS.iter().any(|(name, _)| *name == word)
        || word.contains('=')
        || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
}

/// Where the program stands, after any wrappers and their settings.
fn program_index(words: &[String]) -> Option<usize> {
    let (mut wrapper, mut value_flags) = ("", "");
    let mut awaits_duration = false;
    let mut words = words.iter().enumerate();
    while let Some((index, word)) = words.next() {
        if wrapper == "env" && holds_command_line(word) {
            return Some(index);
        }
        if !wrapper.is_empty() && (word.starts_with('-') || word.contains('=')) {
            if ends_in_flag(word, value_flags) {
                words.next();
            }
        } else if awaits_duration {
            awaits_duration = false;
        } else if let Some(found) = WRAPPERS.iter().find(|(name, _)| *name == program(word)) {
            (wrapper, value_flags) = *found;
            awaits_duration = wrapper == "timeout";
        } else {
            return Some(index);
        }
    }
    None
}

/// As in `env -Smake`.
fn holds_command_line(word: &str) -> bool {
    (word.starts_with("-S") && word != "-S") || word.starts_with("--split-string=")
}

fn is_listed(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// Whether one of `flags` is left to take the next word: so in `-u` and `-Eu`, but not in `-ubob`.
fn ends_in_flag(word: &str, flags: &str) -> bool {
    if word.starts_with("--") || !word.starts_with('-') {
        return is_listed(word, flags);
    }
    let first = word.find(|letter: char| is_listed(&format!("-{letter}"), flags));
    first == Some(word.len() - 1)
}

/// A program's name, without its folder and its version.
fn program(argument: &str) -> &str {
    let name = argument.rsplit('/').next().unwrap_or_default();
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// Until an interpreter has its script, the next argument is one, or names one.
fn awaits_script(earlier: &[String]) -> bool {
    let Some(start) = earlier
        .iter()
        .position(|word| INTERPRETERS.contains(&program(word)))
    else {
        return false;
    };
    let interpreter = program(&earlier[start]);
    let flags = Flags::of(interpreter);
    let mut has_script = false;
    let mut arguments = earlier[start + 1..].iter().peekable();
    while let Some(argument) = arguments.next() {
        if !has_script && CODE_COMMANDS.contains(&(interpreter, argument)) {
            continue;
        }
        if !is_flag(argument) || (has_script && argument == "--") {
            return false;
        }
        let data_count = flags.data_count(argument);
        if data_count > 0 {
            if arguments.nth(data_count - 1).is_none() {
                return false;
            }
        } else if is_listed(argument, flags.tests) {
            has_script = true;
        } else if ends_in_flag(argument, flags.script) {
            if arguments.peek().is_none() {
                return true;
            }
            has_script |= arguments.next_if(|word| !is_flag(word)).is_some();
        } else if is_listed(argument, flags.setup)
            || (!has_script && may_take_value(interpreter, argument))
        {
            if arguments.peek().is_none() {
                return true;
            }
            arguments.next_if(|word| !is_flag(word));
        }
    }
    !has_script
}

/// As in `--import=${name}` and `-e${name}`.
fn joins_code_flag(before: &str, earlier: &[String]) -> bool {
    let flag = before.split('=').next().unwrap_or_default();
    is_flag(flag) && awaits_script(&[earlier, &[flag.into()]].concat())
}

fn is_flag(word: &str) -> bool {
    word.starts_with(['-', '+'])
}

/// As in `bash -o pipefail` and `python -W error`, but not `jq -r`.
fn may_take_value(interpreter: &str, flag: &str) -> bool {
    !matches!(interpreter, "jq" | "sed") && flag.ends_with(['o', 'O', 'W', 'X', 'r', 'I'])
}
