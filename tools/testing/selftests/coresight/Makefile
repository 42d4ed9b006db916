# SPDX-License-Identifier: GPL-2.0
CFLAGS += -Wall -O2 $(KHDR_INCLUDES)

TEST_GEN_PROGS += one_write
TEST_GEN_PROGS += default_sink
LOCAL_HDRS := coresight.h

TEST_GEN_PROGS += bad_event

include ../lib.mk
