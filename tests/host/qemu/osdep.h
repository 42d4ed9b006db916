/* SPDX-License-Identifier: GPL-2.0 */
/* All that the encoder may have of QEMU's first header */
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
