// Does what ordinary C does with files. Its answer is the one finding.

#include <sys/stat.h>

#include "donegate.h"

DG_DESCRIBE("ordinary", "0.1.0", "It does an ordinary thing.", DG_JSON({"type" : "object"}))

static void check(dg_check *run) {
    const char *does = dg_text_option(run, "does");
    const char *path = dg_text_option(run, "to");
    if (strcmp(does, "exists") == 0) {
        struct stat metadata;
        dg_finding(run, does, true, "", "<%s>", stat(path, &metadata) == 0 ? "true" : "false");
        return;
    }
    char text[64] = "";
    FILE *file = fopen(path, "r");
    bool is_read = file != NULL && fgets(text, sizeof text, file) != NULL;
    if (file != NULL) {
        (void)fclose(file);
    }
    dg_finding(run, does, is_read, "", "<%s>", text);
}
