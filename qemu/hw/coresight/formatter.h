/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The trace formatter, which packs several sources into 16-byte frames */

#ifndef HW_CORESIGHT_FORMATTER_H
#define HW_CORESIGHT_FORMATTER_H

#define CORESIGHT_FRAME_SIZE 16

typedef struct CoreSightFormatter {
    void (*store)(void *opaque, const uint8_t *frame);
    void *opaque;
    uint8_t frame[CORESIGHT_FRAME_SIZE];
    unsigned length;                /* of the frame so far */
    uint8_t id;
    bool used;                      /* since the last null frame */
} CoreSightFormatter;

void coresight_format(CoreSightFormatter *f, uint8_t id, const uint8_t *data,
                      size_t len);

/* Pad and store the frame under way, if there is one. */
void coresight_format_flush(CoreSightFormatter *f);

/* After a flush: if any trace has been stored, add a frame that has none. */
void coresight_format_null_frame(CoreSightFormatter *f);

#endif
