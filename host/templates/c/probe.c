#include "donegate.h"

DG_DESCRIBE("my-probe", "0.1.0", "A Markdown file starts with a heading.",
            DG_JSON({
                "type": "object",
                "properties": {"path": {"type": "string", "format": "path", "description": "The file to read."}},
                "required": ["path"],
                "x-needs": {"read": "${path}"}
            }))

static void check(dg_check *run) {
    const char *path = dg_text_option(run, "path");
    dg_bytes file;
    if (!dg_read(run, path, &file)) {
        return;
    }
    const char *text = (const char *)file.ptr;
    const char *end = memchr(text, '\n', file.len);
    int length = (int)(end ? (size_t)(end - text) : file.len);
    bool passed = length >= 2 && memcmp(text, "# ", 2) == 0;
    dg_finding(run, "heading", passed, "a line such as # Title", "%.*s", length, text);
}
