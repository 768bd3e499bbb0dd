// Checks that a file is a whole PNG: its signature, its size and every chunk's checksum.

#include <stdint.h>

#include "donegate.h"

DG_DESCRIBE("png-header", "0.1.0", "A PNG has its signature, the right size and sound chunks.",
            DG_JSON({
                "type": "object",
                "properties": {
                    "path": {"type": "string", "format": "path", "description": "The image."},
                    "width": {"type": "integer", "minimum": 1, "description": "Its width in pixels."},
                    "height": {"type": "integer", "minimum": 1, "description": "Its height in pixels."}
                },
                "required": ["path"]
            }))

// A chunk is its length, its type, its data, and a CRC of the type and data.
enum { SIGNATURE_SIZE = 8, CHUNK_OVERHEAD = 12, HEADER_SIZE = 13 };

static uint32_t big_endian(const uint8_t *at) {
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static uint32_t crc32(const uint8_t *bytes, size_t length) {
    uint32_t crc = UINT32_MAX;
    while (length--) {
        crc ^= *bytes++;
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        }
    }
    return ~crc;
}

static void check_side(dg_check *run, const char *name, uint32_t pixels) {
    long long wanted = dg_integer_option(run, name, 0);
    char expected[32] = "at least 1";
    if (wanted) {
        snprintf(expected, sizeof expected, "%lld", wanted);
    }
    dg_finding(run, name, wanted ? pixels == wanted : pixels > 0, expected, "%u", pixels);
}

static void check(dg_check *run) {
    dg_bytes file;
    if (!dg_read(run, dg_text_option(run, "path"), &file)) {
        return;
    }
    bool is_png = file.len >= SIGNATURE_SIZE && memcmp(file.ptr, "\x89PNG\r\n\x1A\n", SIGNATURE_SIZE) == 0;
    dg_finding(run, "signature", is_png, "that of a PNG", is_png ? "that of a PNG" : "another");
    if (!is_png) {
        return;
    }

    bool has_data = false;
    for (size_t at = SIGNATURE_SIZE; file.len - at >= CHUNK_OVERHEAD;) {
        uint32_t length = big_endian(file.ptr + at);
        const uint8_t *type = file.ptr + at + 4, *data = type + 4;
        if (length > file.len - at - CHUNK_OVERHEAD) {
            break;
        }
        if (crc32(type, length + 4) != big_endian(data + length)) {
            dg_finding(run, "checksum", false, "each chunk matches its CRC", "%.4s at byte %zu does not", type, at);
        }
        if (at == SIGNATURE_SIZE) {
            if (length != HEADER_SIZE || memcmp(type, "IHDR", 4) != 0) {
                dg_finding(run, "header", false, "an IHDR chunk first", "%.4s", type);
                return;
            }
            check_side(run, "width", big_endian(data));
            check_side(run, "height", big_endian(data + 4));
        }
        has_data |= memcmp(type, "IDAT", 4) == 0;
        if (memcmp(type, "IEND", 4) == 0) {
            dg_finding(run, "chunks", has_data, "image data, then IEND", has_data ? "both" : "no image data");
            return;
        }
        at += CHUNK_OVERHEAD + length;
    }
    dg_finding(run, "chunks", false, "image data, then IEND", "the file is cut short");
}
