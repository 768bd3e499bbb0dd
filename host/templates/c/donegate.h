// Write a donegate probe in C: use DG_DESCRIBE, and define `check`.
//
// An instance lives for one run, so nothing here is freed. `fopen` works, under the `read` grant. The other
// capabilities are in build/probe.h, which `donegate probe build` generates.

#ifndef DONEGATE_H
#define DONEGATE_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe.h"

typedef probe_list_u8_t dg_bytes;

// One run. If a host call has no answer, its error is the check's result.
typedef struct {
    const char *options;
    probe_list_finding_t findings;
    bool has_error;
    probe_error_t error;
    const char *last_read;
} dg_check;

static void check(dg_check *run);

// The contract's folder. From there, the host can tell an absolute path from a relative one.
#define DG_WORKING_FOLDER "/.donegate/~6/~5/~4/~3/~2/~1/~0"

#define DG_JSON(...) #__VA_ARGS__

#define DG_DESCRIBE(probe_name, probe_version, probe_summary, schema)                                                  \
    void exports_probe_describe(probe_description_t *description) {                                                    \
        probe_string_dup(&description->name, probe_name);                                                              \
        probe_string_dup(&description->version, probe_version);                                                        \
        probe_string_dup(&description->summary, probe_summary);                                                        \
        probe_string_dup(&description->options_schema, schema);                                                        \
    }                                                                                                                  \
    bool exports_probe_check(probe_string_t *options, probe_list_finding_t *findings, probe_error_t *error) {          \
        dg_check run = {.options = strndup((const char *)options->ptr, options->len)};                                 \
        if (chdir(DG_WORKING_FOLDER) != 0) {                                                                           \
            abort();                                                                                                   \
        }                                                                                                              \
        check(&run);                                                                                                   \
        *findings = run.findings;                                                                                      \
        *error = run.error;                                                                                            \
        return !run.has_error;                                                                                         \
    }

// The JSON of a top-level option, or NULL. The host sends valid JSON, with no spaces.
static inline const char *dg_option(const dg_check *run, const char *name) {
    size_t length = strlen(name);
    int depth = 0;
    for (const char *at = run->options; *at; at++) {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (*at != '"') {
            continue;
        }
        const char *start = ++at;
        while (*at != '"') {
            at += *at == '\\' ? 2 : 1;
        }
        if (depth == 1 && at[1] == ':' && (size_t)(at - start) == length && memcmp(start, name, length) == 0) {
            return at + 2;
        }
    }
    return NULL;
}

static inline long long dg_integer_option(const dg_check *run, const char *name, long long fallback) {
    const char *json = dg_option(run, name);
    return json ? strtoll(json, NULL, 10) : fallback;
}

// A string option, or NULL if it is not set.
static inline const char *dg_text_option(const dg_check *run, const char *name) {
    const char *json = dg_option(run, name);
    if (!json || *json != '"') {
        return NULL;
    }
    char *text = calloc(strlen(json), 1);
    char *end = text;
    for (json++; *json != '"'; json++) {
        if (*json != '\\') {
            *end++ = *json;
        } else if (*++json == 'u') {
            // The host writes only control characters in this way.
            *end++ = (char)strtol((char[]){json[3], json[4], 0}, NULL, 16);
            json += 4;
        } else {
            const char *letters = "bfnrt";
            const char *letter = strchr(letters, *json);
            *end++ = letter ? "\b\f\n\r\t"[letter - letters] : *json;
        }
    }
    return text;
}

// Reads a file. On false, return from `check`.
static inline bool dg_read(dg_check *run, const char *path, dg_bytes *bytes) {
    probe_string_t name;
    probe_string_set(&name, path);
    run->last_read = path;
    bool answered = donegate_probe_files_read(&name, bytes, &run->error);
    run->has_error |= !answered;
    return answered;
}

// Reports a comparison, about the file that was read last. `observed` is a printf format.
// Its bytes outside ASCII become `?`, since a finding must be valid UTF-8.
__attribute__((format(printf, 5, 6))) static inline void dg_finding(dg_check *run, const char *name, bool passed,
                                                                    const char *expected, const char *observed, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, observed);
    vsnprintf(text, sizeof text, observed, arguments);
    va_end(arguments);
    for (char *at = text; *at; at++) {
        *at = (unsigned char)*at < 0x80 ? *at : '?';
    }

    probe_finding_t finding = {.passed = passed, .location.is_some = run->last_read != NULL};
    probe_string_dup(&finding.name, name);
    probe_string_dup(&finding.expected, expected);
    probe_string_dup(&finding.observed, text);
    if (run->last_read) {
        probe_string_dup(&finding.location.val.path, run->last_read);
    }
    run->findings.ptr = realloc(run->findings.ptr, (run->findings.len + 1) * sizeof finding);
    run->findings.ptr[run->findings.len++] = finding;
}

#endif
